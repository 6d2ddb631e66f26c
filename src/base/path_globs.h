// Globs of paths, which know whether they ever matched. A path is tried only against those whose
// leading folders are its own, so a long list costs little.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace kw {

class PathGlobs {
 public:
  // Gets a glob without `./` or a trailing slash.
  using Rule = bool (*)(const std::string& glob, const std::string& path);

  PathGlobs(const std::vector<std::string>& globs, Rule rule);

  bool matches(const std::string& path);
  // Those that no path has matched, as they were typed.
  std::vector<std::string> unmatched() const;

 private:
  struct Glob {
    std::string typed;
    std::string tidy;
    bool has_matched = false;
  };

  Rule rule_;
  // By their leading parts that hold no wildcard.
  std::multimap<std::string, Glob> globs_;
};

}  // namespace kw
