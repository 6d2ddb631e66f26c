// entry_points.txt: groups of `name = module:function` lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kw {

struct EntryPoint {
  std::string group;
  std::string name;
  std::string target;

  bool is_script() const { return group == "console_scripts" || group == "gui_scripts"; }
};

// Throws Error for text that pip or uv would not take.
std::vector<EntryPoint> parse_entry_points(std::string_view text);

}  // namespace kw
