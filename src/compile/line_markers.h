// Gives stable names to the files in preprocessed source. nvcc's tools know a file only by its
// line marker, so this decides what -lineinfo and -G record.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace kw::cc {

// The text between the quotes; empty if `line` is no marker.
std::string_view marked_path(std::string_view line);

// Applies `rename` to the path of each line such as `# 12 "path" 2`.
std::string rename_line_markers(std::string_view text,
                                const std::function<std::string(const std::string&)>& rename);

}  // namespace kw::cc
