// A project's part of the work folder, which holds its cells' environments.
//
// Format 1 of the work folder, where ID is a digest of the project's path:
//
//   ID/project             "1", a line feed, and that path. Its time is that of the last run
//   ID/in-use              locked by each run
//   ID/CELL/               a cell's environment, and what its last failed build left
//   containers/work/ID/    the same for cells in containers
//   containers/downloads/  uv's cache for containers
//
// In the cache folder, `work-folders-1/DIGEST` holds the path of each work folder elsewhere, and
// each run locks `runs.lock`.
#pragma once

#include <optional>
#include <vector>

#include "model/config/settings.h"

namespace kw {

class WorkFolder {
 public:
  // Keeps the folder, and the toolchains and downloads in the cache, from being pruned meanwhile.
  // Removes the folders beside it whose projects are gone.
  // `origin` is the project's folder or sdist, without links.
  WorkFolder(const Settings& settings, const fs::path& origin);

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  FileLock in_use_;
  std::optional<FileLock> among_runs_;
};

fs::path runs_lock(const fs::path& cache_dir);
// Shared by the runs that use containers' layers.
fs::path builder_lock(const fs::path& cache_dir);
// The default one, and those that `work-dir` has named.
std::vector<fs::path> work_roots(const fs::path& cache_dir);
// The projects' folders in one. Below a `work-dir`, other folders may be the user's.
std::vector<fs::path> project_work_folders(const fs::path& root, bool is_all_ours);
fs::path container_work_folder(const fs::path& project_work);

// Empty for a folder of a release that did not note it.
fs::path project_of(const fs::path& project_work);
bool has_vanished_project(const fs::path& project_work);
// False if a run is using it.
bool remove_work_folder(const fs::path& project_work);

}  // namespace kw
