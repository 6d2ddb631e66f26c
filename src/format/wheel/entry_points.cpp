#include "format/wheel/entry_points.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

bool is_dotted_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '.' || c == '-';
  });
}

void require_sound_script(const EntryPoint& script) {
  // Extras in brackets may follow.
  const std::vector<std::string> parts =
      split(script.target.substr(0, script.target.find('[')), ':');
  if (parts.size() != 2 || !is_dotted_name(trim(parts[0])) || !is_dotted_name(trim(parts[1])))
    throw Error(format("the script {} names no module and function", script.name));
  if (script.name.starts_with('/') || std::ranges::count(split(script.name, '/'), "..") != 0)
    throw Error(format("the script {} would lie outside the folder of scripts", script.name));
}

}  // namespace

std::vector<EntryPoint> parse_entry_points(std::string_view text) {
  std::vector<EntryPoint> points;
  std::set<std::pair<std::string, std::string>> seen;
  std::string group;
  for (const std::string& whole : split_lines(text)) {
    const std::string_view line = trim(whole);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      group = line.substr(1, line.size() - 2);
      continue;
    }
    const std::size_t equals = line.find('=');
    if (equals == line.npos || group.empty())
      throw Error(format("\"{}\" is not `name = target` in a group", line));
    const EntryPoint& point =
        points.emplace_back(EntryPoint{group, std::string(trim(line.substr(0, equals))),
                                       std::string(trim(line.substr(equals + 1)))});
    if (!seen.emplace(group, point.name).second)
      throw Error(format("{} is in [{}] twice", point.name, group));
    if (point.is_script()) require_sound_script(point);
  }
  return points;
}

}  // namespace kw
