// The globs that ask for libraries to be left out or bundled, and which of them found any.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace kw {

class LibraryPatterns {
 public:
  explicit LibraryPatterns(std::vector<std::string> globs) : globs_(std::move(globs)) {}

  // `library` is a name or a path.
  bool match(const std::string& library);
  bool name_paths() const;
  // A sentence for each glob that no call of match() has met. `kind` is "exclude" or "include".
  std::vector<std::string> warnings(std::string_view kind) const;

 private:
  std::vector<std::string> globs_;
  std::set<std::string> seen_;
};

}  // namespace kw
