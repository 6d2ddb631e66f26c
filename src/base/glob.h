// Globs of paths. `*` and `?` also match a leading dot, and `**` is any number of folders.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/file.h"

namespace kw {

// They know whether they ever matched. A path is tried only against those whose leading folders are
// its own, so a long list costs little.
class PathGlobs {
 public:
  // Where `*` stays within a name, a glob that matches a folder matches all below it.
  enum class Star { within_name, across_folders };

  explicit PathGlobs(const std::vector<std::string>& globs, Star star = Star::within_name);

  bool matches(const std::string& path);
  // Those that no path has matched, as they were typed.
  std::vector<std::string> unmatched() const;

 private:
  struct Glob {
    std::string typed;
    std::string tidy;
    bool has_matched = false;
  };

  Star star_;
  // By their leading parts that hold no wildcard.
  std::multimap<std::string, Glob> globs_;
};

// Whether to leave out an entry that no glob has spelled out. `is_deep` says that no wildcard of
// its own has matched it either.
using PassOver = std::function<bool(const fs::path& relative, bool is_deep)>;

// Both give paths relative to `root`, in name order, and follow links.
std::vector<fs::path> entries_below(const fs::path& root, const fs::path& folder,
                                    const PassOver& pass_over);
std::vector<fs::path> expand_glob(const fs::path& root, const std::string& glob,
                                  const PassOver& pass_over = {});

}  // namespace kw
