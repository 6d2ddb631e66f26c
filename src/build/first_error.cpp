#include "build/first_error.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace kw {
namespace {

std::string without_colour(std::string_view text) {
  std::string plain;
  for (std::size_t at = text.find("\x1b["); at != std::string_view::npos; at = text.find("\x1b[")) {
    plain += text.substr(0, at);
    text.remove_prefix(std::min(text.find_first_of("mK", at), text.size() - 1) + 1);
  }
  return plain.append(text);
}

bool is_tool_error(const std::string& line) {
  // A traceback quotes source lines, which may hold anything.
  if (line.starts_with(' ')) return false;
  static const std::vector<std::string> globs = {"*[0-9)]: error[: ]*",
                                                 "*: fatal error:*",
                                                 "*: catastrophic error*",
                                                 "*: internal compiler error*",
                                                 "nvcc *fatal *",
                                                 "nvcc *error *",
                                                 "ptxas *fatal *",
                                                 "ptxas *error *",
                                                 "nvlink *error *",
                                                 "nvlink *fatal *",
                                                 "*: undefined reference to*",
                                                 "*: multiple definition of*",
                                                 "*ld: cannot find*",
                                                 "*ld: error:*",
                                                 "*++*: error:*",
                                                 "*cc*: error:*",
                                                 "clang*: error:*",
                                                 "CMake Error*",
                                                 "ninja: error:*",
                                                 "*meson.build:*ERROR:*"};
  return matches_any(globs, line);
}

bool is_python_error(const std::string& line) {
  const std::string name = line.substr(0, line.find(':'));
  return !contains(name, " ") &&
         (name == "error" || name.ends_with("Error") || name.ends_with("Exception"));
}

}  // namespace

std::string first_error(std::string_view output) {
  constexpr std::ptrdiff_t most_lines = 8;
  std::vector<std::string> lines = split_lines(without_colour(output));
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  auto first = std::ranges::find_if(lines, is_tool_error);
  auto last = lines.end();
  if (first != lines.end()) {
    last = std::find_if(first + 1, last,
                        [](const std::string& line) { return !line.starts_with(' '); });
  } else if (const auto python = std::find_if(lines.rbegin(), lines.rend(), is_python_error);
             python != lines.rend()) {
    first = python.base() - 1;
  } else {
    first = last - std::min(most_lines, last - lines.begin());
  }
  lines = {first, first + std::min(most_lines, last - first)};
  for (std::string& line : lines) {
    if (line.size() > 400) line = line.substr(0, 400) + "...";
  }
  return join(lines, "\n");
}

}  // namespace kw
