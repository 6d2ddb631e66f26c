#include "backend/project_files.h"

#include <set>

#include "base/text.h"

namespace kw {
namespace {

bool is_passed_over(const fs::path& entry) {
  for (const char* glob : {".git", ".hg", ".svn", "__pycache__", "*.egg-info", "*.pyc", ".*.sw?",
                           "*.cpython-*.so", "*.abi3.so", ".DS_Store"}) {
    if (matches_glob(glob, entry.filename())) return true;
  }
  return is_folder(entry) &&
         (is_file(entry / "CACHEDIR.TAG") || is_file(entry / "pyvenv.cfg") ||
          is_folder(entry / "conda-meta") ||
          (is_file(entry / "CMakeCache.txt") && !is_file(entry / "CMakeLists.txt")));
}

PassOver leftovers_of(const fs::path& project) {
  return [&](const fs::path& path, bool is_deep) {
    return is_passed_over(project / path) ||
           (is_deep && (path == "build" || path == "dist" || path == "wheelhouse"));
  };
}

}  // namespace

std::vector<fs::path> files_below(const fs::path& project, const fs::path& folder) {
  std::vector<fs::path> entries = entries_below(project, tidy_path(folder), leftovers_of(project));
  std::erase_if(entries, [&](const fs::path& entry) { return !is_file(project / entry); });
  return entries;
}

std::vector<fs::path> glob_entries(const fs::path& project, const std::string& glob) {
  const fs::path relative =
      glob.starts_with('/') ? fs::path(glob).lexically_relative(project) : fs::path(glob);
  return expand_glob(project, tidy_path(relative), leftovers_of(project));
}

std::vector<fs::path> glob_files(const fs::path& project, const std::string& glob) {
  std::set<fs::path> files;
  for (const fs::path& entry : glob_entries(project, glob)) {
    if (is_file(project / entry)) files.insert(entry);
    for (const fs::path& file : files_below(project, entry)) files.insert(file);
  }
  return {files.begin(), files.end()};
}

fs::path tidy_path(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  if (normal == ".") return {};
  return normal.has_filename() ? normal : normal.parent_path();
}

bool leaves_project(const fs::path& path) {
  return path.is_absolute() || (!path.empty() && *path.begin() == "..");
}

}  // namespace kw
