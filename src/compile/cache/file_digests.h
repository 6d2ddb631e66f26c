// The status and SHA-256 of input files, remembered between runs so that a hit need not read them.
//
// The file `digests-1` is a sparse table of 80-byte rows in the host's byte order: a stamp, the
// digest, and a checksum of both. It needs no lock, because a torn row fails its checksum. The
// stamp holds the status-change time, which no program can set back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/sha256.h"

namespace kw::cc {

struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  // In nanoseconds.
  std::int64_t modified = 0;
  std::int64_t changed = 0;

  bool operator==(const FileStamp&) const = default;
};

struct FileStatus {
  enum class Kind : std::uint8_t { missing, folder, file, special };

  Kind kind = Kind::missing;
  FileStamp stamp;
  std::uint64_t links = 0;
};

// Follows links, unless told otherwise.
FileStatus file_status(const std::string& path, bool follow_link = true);

// A moment, to compare with the times of files.
class FileClock {
 public:
  FileClock();
  // File times lag by up to a tick. From this call on, any change is stamped after the moment.
  void wait_for_tick() const;
  // Whether a file with this time may have been touched after the moment.
  bool is_after(std::int64_t file_time) const;
  // Whether a further change to a file with this time is sure to alter it.
  bool has_settled(std::int64_t file_time) const;

 private:
  std::int64_t moment_;
};

// Can be used from several threads.
class FileDigests {
 public:
  // Without a folder, or with one that cannot be written, nothing is remembered between runs.
  explicit FileDigests(const fs::path& folder);

  Digest of(const std::string& path, const FileStamp& stamp);
  Digest of(const std::string& path) { return of(path, file_status(path).stamp); }
  // For a caller that has read the file anyway.
  Digest of_content(const std::string& path, const FileStamp& stamp, std::string_view content);

 private:
  std::optional<Digest> recall(const FileStamp& stamp) const;
  void remember(const std::string& path, const FileStamp& stamp, const Digest& digest) const;

  File table_;
  FileClock opened_;
  std::uint64_t boot_ = 1;
};

}  // namespace kw::cc
