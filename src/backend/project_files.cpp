#include "backend/project_files.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/text.h"

namespace kw {
namespace {

using Parts = std::span<const std::string>;

std::vector<std::string> parts_of(const fs::path& path) {
  return split_any(tidy_path(path).native(), "/");
}

bool matches_parts(Parts glob, Parts path) {
  if (glob.empty()) return true;
  if (glob[0] == "**" && matches_parts(glob.subspan(1), path)) return true;
  if (path.empty() || (glob[0] != path[0] && !matches_glob(glob[0], path[0]))) return false;
  return matches_parts(glob[0] == "**" ? glob : glob.subspan(1), path.subspan(1));
}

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

// Every entry below `folder`. `above` holds the real folders on the way, so that links cannot loop.
void walk(const fs::path& project, const fs::path& folder, std::vector<fs::path> above,
          std::vector<fs::path>& entries) {
  if (!is_folder(project / folder)) return;
  const fs::path real = fs::canonical(project / folder);
  if (std::ranges::count(above, real) > 0) return;
  above.push_back(real);
  for (const fs::path& entry : list_folder(project / folder)) {
    const fs::path path = folder / entry.filename();
    if (is_passed_over(entry) || path == "build" || path == "dist" || path == "wheelhouse")
      continue;
    entries.push_back(path);
    walk(project, path, above, entries);
  }
}

void expand(const fs::path& project, const fs::path& path, Parts glob, std::set<fs::path>& found) {
  if (glob.empty()) {
    if (is_file(project / path) || is_folder(project / path)) found.insert(path);
    return;
  }
  const std::string& part = glob[0];
  if (part == "**") {
    std::vector<fs::path> entries = {path};
    if (glob.size() > 1) walk(project, path, {}, entries);
    for (const fs::path& entry : entries) expand(project, entry, glob.subspan(1), found);
  } else if (part.find_first_of("*?[") == std::string::npos || is_file(project / path / part)) {
    expand(project, path / part, glob.subspan(1), found);
  } else {
    for (const fs::path& entry : list_folder(project / path)) {
      if (matches_glob(part, entry.filename()) && !is_passed_over(entry))
        expand(project, path / entry.filename(), glob.subspan(1), found);
    }
  }
}

}  // namespace

PathGlobs project_globs(const std::vector<std::string>& globs) {
  return {globs, [](const std::string& glob, const std::string& path) {
            return matches_parts(parts_of(glob), parts_of(path));
          }};
}

std::vector<fs::path> files_below(const fs::path& project, const fs::path& folder) {
  std::vector<fs::path> entries;
  walk(project, tidy_path(folder), {}, entries);
  std::erase_if(entries, [&](const fs::path& entry) { return !is_file(project / entry); });
  return entries;
}

std::vector<fs::path> glob_entries(const fs::path& project, const std::string& glob) {
  std::set<fs::path> found;
  const fs::path relative =
      glob.starts_with('/') ? fs::path(glob).lexically_relative(project) : fs::path(glob);
  expand(project, {}, parts_of(relative), found);
  return {found.begin(), found.end()};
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
