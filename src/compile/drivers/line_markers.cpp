#include "compile/drivers/line_markers.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "compile/tokens.h"

namespace kw::cc {
namespace {

bool is_octal(char c) {
  return c >= '0' && c <= '7';
}

// Both compilers escape quotes and backslashes; clang also writes other bytes in octal.
std::string unescape(std::string_view text) {
  std::string path;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      path += text[at];
    } else if (at + 3 < text.size() && std::ranges::all_of(text.substr(at + 1, 3), is_octal)) {
      path += static_cast<char>(std::stoi(std::string(text.substr(at + 1, 3)), nullptr, 8));
      at += 3;
    } else {
      path += text[++at];
    }
  }
  return path;
}

}  // namespace

std::optional<LineMarker> parse_marker(std::string_view line) {
  if (!consume(line, "# ")) return std::nullopt;
  const std::string_view digits = line.substr(0, line.find(' '));
  const auto number = parse_number(digits);
  line.remove_prefix(digits.size());
  if (!number || !consume(line, " \"") || !contains(line, "\"")) return std::nullopt;
  LineMarker marker{static_cast<std::uint32_t>(*number), line.substr(0, line.rfind('"'))};
  line.remove_prefix(marker.path.size() + 1);
  marker.enters = consume(line, " 1");
  marker.returns = consume(line, " 2");
  marker.system_flags = line;
  return marker;
}

bool is_include_line(std::string_view line) {
  return line.starts_with("#include") || line.starts_with("#import") ||
         line.starts_with("#__include_macros");
}

std::string without_include_lines(std::string_view text) {
  std::string rest;
  rest.reserve(text.size());
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    rest.append(is_include_line(line) ? "" : line).push_back('\n');
  }
  return rest;
}

std::string rename_line_markers(std::string_view text,
                                const std::function<std::string(const std::string&)>& rename) {
  std::string renamed;
  renamed.reserve(text.size());
  std::unordered_map<std::string_view, std::string> names;
  std::size_t copied = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const auto marker = parse_marker(take_line(rest));
    if (!marker) continue;
    const auto [name, is_new] = names.try_emplace(marker->path, marker->path);
    if (is_new) {
      const std::string path = unescape(marker->path);
      const std::string stable = rename(path);
      if (stable != path)
        name->second = replace_all(replace_all(stable, "\\", "\\\\"), "\"", "\\\"");
    }
    const auto at = static_cast<std::size_t>(marker->path.begin() - text.begin());
    renamed.append(text.substr(copied, at - copied)).append(name->second);
    copied = at + marker->path.size();
  }
  return renamed.append(text.substr(copied));
}

}  // namespace kw::cc
