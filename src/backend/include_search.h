// Which of a project's folders can serve its #include lines. Paths are relative to the project.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"

namespace kw {

// It reads the lines under every condition, so that it may find too much but not too little.
class IncludeSearch {
 public:
  // `folders` are in the order in which a compiler searches them.
  IncludeSearch(fs::path project, std::vector<fs::path> folders);

  // Adds all of the project that these files may include.
  void add_included(std::set<fs::path>& files);
  // The folders that the source needs, in order, where `names` may be included too. All of them if
  // a macro decides what it includes.
  std::vector<fs::path> folders_for(const fs::path& source, const std::vector<std::string>& names);

 private:
  struct Mention {
    std::string name;
    // By an #include line. Any other directive may as well name a file of data.
    bool is_included = false;
    // Then the folder of the file that includes it comes first.
    bool is_quoted = false;
  };
  struct Mentions {
    std::vector<Mention> names;
    bool has_computed_name = false;
  };

  const Mentions& mentions_in(const fs::path& file);
  // By their places in the order.
  const std::vector<std::size_t>& folders_with(const std::string& name);
  std::optional<fs::path> beside(const fs::path& file, const std::string& name) const;

  fs::path project_;
  std::vector<fs::path> folders_;
  std::multimap<std::string, std::size_t> folders_by_entry_;
  std::map<std::string, Mentions> mentions_;
  std::map<std::string, std::vector<std::size_t>> folders_by_name_;
};

}  // namespace kw
