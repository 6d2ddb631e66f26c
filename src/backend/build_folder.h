// Where the backend compiles: outside the source tree unless asked, and kept between builds.
//
// Format 1 is marked by the file `kernelwheel-build`: "1", then the project's path, on two lines.
// `contents` has a line "SHA-256 path" for each source and header of the last build.
#pragma once

#include <set>
#include <string>

#include "backend/job.h"

namespace kw {

class BuildFolder {
 public:
  // Waits for any other build in it.
  BuildFolder(const BackendJob& job, const std::string& cell);

  const fs::path& path() const { return path_; }
  // Leaves the file and its time alone if it holds that already.
  void update(const fs::path& name, std::string_view text) const;
  // Points a link in the folder at `target`, so that commands stay the same when that moves.
  void link(const fs::path& name, const fs::path& target) const;
  // ninja goes by times. This removes the objects if a file changed without getting a later one.
  void guard_against_old_times(const fs::path& project, const std::set<fs::path>& files) const;

 private:
  fs::path path_;
  FileLock lock_;
};

// Those in the cache folder.
std::vector<fs::path> default_build_folders(const fs::path& cache_dir);
// Whether its project is gone.
bool is_orphaned_build_folder(const fs::path& folder);
// False if a build is using it.
bool remove_build_folder(const fs::path& folder);

}  // namespace kw
