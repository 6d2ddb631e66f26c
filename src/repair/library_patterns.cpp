#include "repair/library_patterns.h"

#include <algorithm>

#include "base/text.h"

namespace kw {

bool LibraryPatterns::match(const std::string& library) {
  if (!globs_.empty()) seen_.insert(library);
  return matches_any(globs_, library);
}

bool LibraryPatterns::name_paths() const {
  return std::ranges::any_of(globs_, [](const std::string& glob) { return contains(glob, "/"); });
}

std::vector<std::string> LibraryPatterns::warnings(std::string_view kind) const {
  const auto first_match = [&](const std::string& glob) {
    return std::ranges::find_if(seen_, [&](const auto& name) { return matches_glob(glob, name); });
  };
  std::vector<std::string> lines;
  for (const std::string& glob : globs_) {
    if (first_match(glob) != seen_.end()) continue;
    lines.push_back(format("the {} pattern `{}` matches no library that is needed", kind, glob));
    for (const std::string& wider : {glob + "*", "lib" + glob + "*"}) {
      if (const auto near = first_match(wider); near != seen_.end()) {
        lines.back() += format("; `{}` would match {}", wider, *near);
        break;
      }
    }
  }
  return lines;
}

}  // namespace kw
