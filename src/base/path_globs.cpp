#include "base/path_globs.h"

#include "base/file.h"

namespace kw {

PathGlobs::PathGlobs(const std::vector<std::string>& globs, Rule rule) : rule_(rule) {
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
      if (rule_(each->second.tidy, path)) found = each->second.has_matched = true;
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
