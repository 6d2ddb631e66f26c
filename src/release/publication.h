// A change to a published folder: prepared aside under a lock, then moved in, file by file.
//
// All that can fail for want of space happens before the first move. Files move in the order in
// which they were added, so a page that is added after its files never links to what is not there.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace kw {

class Publication {
 public:
  // Makes the folder, waits for any other run on it, and clears away what a killed one left.
  explicit Publication(const fs::path& folder);
  Publication(const Publication&) = delete;
  Publication& operator=(const Publication&) = delete;
  ~Publication();

  const fs::path& folder() const { return folder_; }
  // Private, and on the same file system.
  const fs::path& scratch() const { return scratch_; }

  // Paths are relative to the folder. A page that would not change is left as it is.
  void add_page(const fs::path& path, std::string_view text);
  // These throw if the path is taken by other bytes. The second moves a file out of scratch().
  void add_copy(const fs::path& path, const fs::path& source, const std::string& sha256);
  void add_prepared(const fs::path& path, const fs::path& prepared);

  // After all else, with the folders that this leaves empty.
  void remove(const fs::path& path) { removals_.push_back(path); }

  void commit();

 private:
  bool already_holds(const fs::path& path, const std::string& sha256) const;
  File create(const fs::path& path);

  fs::path folder_;
  fs::path scratch_;
  File lock_;
  std::vector<fs::path> removals_;
  // From and to.
  std::vector<std::pair<fs::path, fs::path>> moves_;
};

}  // namespace kw
