// The lines of preprocessed text that say where it came from. nvcc's tools know a file only by its
// line marker, so these decide what -lineinfo and -G record.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace kw::cc {

// A line such as `# 12 "path" 2 3`.
struct LineMarker {
  // Of the line that follows.
  std::uint32_t number = 0;
  // As it is written between the quotes.
  std::string_view path;
  bool enters = false;
  bool returns = false;
  // " 3" or " 3 4" in a system header; else empty.
  std::string_view system_flags;
};

std::optional<LineMarker> parse_marker(std::string_view line);

// Under -dI, the preprocessor repeats each #include, also of a file that it then skips.
bool is_include_line(std::string_view line);
// Leaves those lines blank, which gives text that can be compiled.
std::string without_include_lines(std::string_view text);

// Applies `rename` to the path of each marker.
std::string rename_line_markers(std::string_view text,
                                const std::function<std::string(const std::string&)>& rename);

}  // namespace kw::cc
