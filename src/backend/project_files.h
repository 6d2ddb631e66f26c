// The files of a project, by folder or by glob. All paths here are relative to the project.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "base/glob.h"

namespace kw {

// In name order, following links. Checkouts' own folders, environments, caches and what earlier
// builds left are passed over.
std::vector<fs::path> files_below(const fs::path& project, const fs::path& folder);
// The files and folders that a glob names.
std::vector<fs::path> glob_entries(const fs::path& project, const std::string& glob);
// Those, with each folder replaced by the files below it.
std::vector<fs::path> glob_files(const fs::path& project, const std::string& glob);

// Without `.` or a trailing slash; empty for the project itself.
fs::path tidy_path(const fs::path& path);
bool leaves_project(const fs::path& path);

}  // namespace kw
