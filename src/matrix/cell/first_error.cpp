#include "matrix/cell/first_error.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace kw {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t most_lines = 8;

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
                                                 "ninja: fatal:*",
                                                 "*meson.build:*ERROR:*"};
  return matches_any(globs, line);
}

bool is_python_error(const std::string& line) {
  const std::string name = line.substr(0, line.find(':'));
  return !contains(name, " ") &&
         (name == "error" || name.ends_with("Error") || name.ends_with("Exception"));
}

// Far quicker than the globs, and true of every line that FirstError looks for.
bool may_tell_of_error(std::string_view text) {
  return tells_of_full_disk(text) ||
         std::ranges::any_of(
             std::initializer_list<std::string_view>{"rror", "ERROR", "fatal",
                                                     "FAILED: ", "undefined reference",
                                                     "multiple definition", "cannot find"},
             [&](std::string_view word) { return contains(text, word); });
}

// It says only that another program failed, which has said why before it.
bool only_passes_on(const std::string& exception) {
  return matches_any({"*CalledProcessError*", "error: command *", "*returned non-zero*",
                      "*Error compiling objects*", "error: the extensions did not compile"},
                     exception);
}

Lines error_at_end(std::string_view tail) {
  Lines lines = split_lines(without_colour(tail));
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  const auto before = [&](Lines::iterator end, std::size_t count) {
    return Lines(end - std::min(static_cast<std::ptrdiff_t>(count), end - lines.begin()), end);
  };
  const auto python = std::find_if(lines.rbegin(), lines.rend(), is_python_error);
  if (python == lines.rend()) return before(lines.end(), most_lines);
  const auto exception = python.base() - 1;
  if (!only_passes_on(*exception)) return {exception, lines.end()};
  const auto traceback = std::find_if(lines.begin(), exception, [](const std::string& line) {
    return line.starts_with("Traceback (most recent call last)");
  });
  Lines shown = before(traceback, most_lines - 3);
  shown.push_back(*exception);
  return shown;
}

}  // namespace

bool tells_of_full_disk(std::string_view text) {
  return contains(text, "No space left on device") || contains(text, "Disk quota exceeded");
}

void FirstError::read(std::string_view lines) {
  if (reading_ == Reading::anything && !may_tell_of_error(lines)) return;
  constexpr std::size_t longest_line = 4096;
  for (const std::string& line : split_lines(lines)) {
    if (reading_ == Reading::anything && !may_tell_of_error(line)) continue;
    if (!trim(line).empty()) read_line(without_colour(line).substr(0, longest_line));
  }
}

void FirstError::read_line(const std::string& line) {
  if (full_disk_.empty() && tells_of_full_disk(line)) full_disk_ = line;
  if (reading_ == Reading::failed_command) {
    reading_ = Reading::failed_output;
  } else if (reading_ == Reading::tool_error && line.starts_with(' ') &&
             tool_error_.size() < most_lines) {
    tool_error_.push_back(line);
  } else if (tool_error_.empty() && is_tool_error(line)) {
    tool_error_ = {line};
    reading_ = Reading::tool_error;
  } else if (reading_ == Reading::failed_output && failed_step_.size() < most_lines &&
             !matches_any({"ninja: *", "[[]*/*] *", "FAILED: *"}, line)) {
    failed_step_.push_back(line);
  } else if (failed_step_.empty() && line.starts_with("FAILED: ")) {
    failed_step_ = {line};
    reading_ = Reading::failed_command;
  } else {
    reading_ = Reading::anything;
  }
}

std::string FirstError::text(std::string_view tail, const fs::path& folder) const {
  constexpr std::size_t widest = 400;
  Lines lines = tool_error_;
  if (lines.empty() && contains(tail, "ninja: build stopped")) lines = failed_step_;
  if (lines.empty()) lines = error_at_end(tail);
  lines.resize(std::min(lines.size(), most_lines));
  if (!full_disk_.empty() && std::ranges::none_of(lines, tells_of_full_disk))
    lines.push_back(full_disk_);
  for (std::string& line : lines) {
    line = replace_all(line, folder.native() + "/", "");
    // The end of a line is where most programs give the reason.
    if (line.size() > widest) line.replace(widest * 3 / 4, line.size() - widest, " ... ");
  }
  return join(lines, "\n");
}

}  // namespace kw
