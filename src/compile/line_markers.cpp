#include "compile/line_markers.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"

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

std::string_view marked_path(std::string_view line) {
  if (!consume(line, "# ")) return {};
  const std::size_t digits = line.find_first_not_of("0123456789");
  if (digits == 0 || digits == std::string_view::npos) return {};
  line.remove_prefix(digits);
  if (!consume(line, " \"") || !contains(line, "\"")) return {};
  return line.substr(0, line.rfind('"'));
}

std::string rename_line_markers(std::string_view text,
                                const std::function<std::string(const std::string&)>& rename) {
  std::string renamed;
  renamed.reserve(text.size());
  std::unordered_map<std::string_view, std::string> names;
  std::size_t copied = 0;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    const std::string_view marked = marked_path(text.substr(start, end - start));
    start = end + 1;
    if (marked.empty()) continue;
    const auto [name, is_new] = names.try_emplace(marked, marked);
    if (is_new) {
      const std::string path = unescape(marked);
      const std::string stable = rename(path);
      if (stable != path)
        name->second = replace_all(replace_all(stable, "\\", "\\\\"), "\"", "\\\"");
    }
    const auto at = static_cast<std::size_t>(marked.begin() - text.begin());
    renamed.append(text.substr(copied, at - copied)).append(name->second);
    copied = at + marked.size();
  }
  return renamed.append(text.substr(copied));
}

}  // namespace kw::cc
