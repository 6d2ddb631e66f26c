#include "base/glob.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/text.h"

namespace kw {
namespace {

using Parts = std::span<const std::string>;

bool matches_parts(Parts glob, Parts path) {
  if (glob.empty()) return true;
  if (glob[0] == "**" && matches_parts(glob.subspan(1), path)) return true;
  if (path.empty() || (glob[0] != path[0] && !matches_glob(glob[0], path[0]))) return false;
  return matches_parts(glob[0] == "**" ? glob : glob.subspan(1), path.subspan(1));
}

bool matches_path(const std::string& glob, const std::string& path, PathGlobs::Star star) {
  if (star == PathGlobs::Star::within_name)
    return matches_parts(split_any(glob, "/"), split_any(path, "/"));
  if (glob.starts_with('/') != path.starts_with('/')) return false;
  return matches_glob(glob, path) || matches_glob(glob, path + "/") ||
         (glob.starts_with("**/") && matches_glob(glob.substr(3), path));
}

// `above` holds the real folders on the way, so that links cannot loop.
void walk(const fs::path& root, const fs::path& folder, const PassOver& pass_over,
          std::vector<fs::path> above, std::vector<fs::path>& entries) {
  if (!is_folder(root / folder)) return;
  const fs::path real = fs::canonical(root / folder);
  if (std::ranges::count(above, real) > 0) return;
  above.push_back(real);
  for (const fs::path& entry : list_folder(root / folder)) {
    const fs::path path = folder / entry.filename();
    if (pass_over && pass_over(path, true)) continue;
    entries.push_back(path);
    walk(root, path, pass_over, above, entries);
  }
}

void expand(const fs::path& root, const fs::path& path, Parts glob, const PassOver& pass_over,
            std::set<fs::path>& found) {
  if (glob.empty()) {
    if (is_file(root / path) || is_folder(root / path)) found.insert(path);
    return;
  }
  const std::string& part = glob[0];
  std::vector<fs::path> next = {part == "**" ? path : path / part};
  if (part == "**" && glob.size() > 1) {
    walk(root, path, pass_over, {}, next);
  } else if (part != "**" && part.find_first_of("*?[") != std::string::npos &&
             !is_file(root / next[0])) {
    for (const fs::path& entry : list_folder(root / path)) {
      const fs::path match = path / entry.filename();
      if (matches_glob(part, entry.filename()) && !(pass_over && pass_over(match, false)))
        next.push_back(match);
    }
  }
  for (const fs::path& entry : next) expand(root, entry, glob.subspan(1), pass_over, found);
}

}  // namespace

std::vector<fs::path> entries_below(const fs::path& root, const fs::path& folder,
                                    const PassOver& pass_over) {
  std::vector<fs::path> entries;
  walk(root, folder, pass_over, {}, entries);
  return entries;
}

std::vector<fs::path> expand_glob(const fs::path& root, const std::string& glob,
                                  const PassOver& pass_over) {
  std::set<fs::path> found;
  expand(root, {}, split_any(glob, "/"), pass_over, found);
  return {found.begin(), found.end()};
}

PathGlobs::PathGlobs(const std::vector<std::string>& globs, Star star) : star_(star) {
  for (const std::string& typed : globs) {
    std::string tidy = fs::path(typed).lexically_normal();
    if (tidy == "." || tidy.ends_with('/')) tidy.pop_back();
    const std::size_t wildcard = tidy.find_first_of("*?[\\");
    const std::size_t end = wildcard == std::string::npos ? tidy.size() : tidy.rfind('/', wildcard);
    globs_.emplace(tidy.substr(0, end == std::string::npos ? 0 : end), Glob{typed, tidy});
  }
}

bool PathGlobs::matches(const std::string& path) {
  bool found = false;
  for (std::size_t end = 0; !globs_.empty() && end <= path.size(); ++end) {
    if (end > 0 && end < path.size() && path[end] != '/') continue;
    for (auto [each, last] = globs_.equal_range(path.substr(0, end)); each != last; ++each) {
      if (matches_path(each->second.tidy, path, star_)) found = each->second.has_matched = true;
    }
  }
  return found;
}

std::vector<std::string> PathGlobs::unmatched() const {
  std::vector<std::string> globs;
  for (const auto& [folder, glob] : globs_) {
    if (!glob.has_matched) globs.push_back(glob.typed);
  }
  return globs;
}

}  // namespace kw
