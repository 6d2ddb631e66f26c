// A tree of files as two files. Writing it makes no inode for each, and a build cannot change it.
//
// Format 1: `contents` is the files' bytes. `entries` is fields that each end in a zero byte, eight
// for each entry, in the order in which they are unpacked:
//
//   kind      d, f or l, for a folder, a file or a link
//   replaces  1 if it takes the place of an earlier entry
//   path      relative to the tree
//   target    of a link
//   mode, time, offset, size
//             of a file, in decimal. The time is in nanoseconds since 1970
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/sha256.h"

namespace kw {

struct PackEntry {
  enum class Kind : char { folder = 'd', file = 'f', link = 'l' };

  Kind kind = Kind::file;
  bool replaces = false;
  std::string path;
  std::string target;
  std::uint64_t mode = 0;
  std::uint64_t time = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

class PackWriter {
 public:
  explicit PackWriter(const fs::path& folder);

  // Stores the file's bytes, fills in their part of `entry`, and returns their digest. Nothing if
  // the file is gone. Any thread may call it.
  std::optional<Digest> store(const fs::path& file, PackEntry& entry);

  void add(const PackEntry& entry);
  // A file, or a folder with all below it, if it exists.
  void add_copy(const fs::path& from, const fs::path& path);
  void add_text(const fs::path& path, std::string_view text);
  void finish() const;

 private:
  fs::path folder_;
  File contents_;
  std::atomic<std::uint64_t> end_ = 0;
  std::string entries_;
};

void unpack(const fs::path& pack_folder, const fs::path& to);

}  // namespace kw
