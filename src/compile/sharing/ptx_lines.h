// Makes the line numbers of -lineinfo the same for every torch version.
#pragma once

#include <string>
#include <string_view>

namespace kw::cc {

constexpr std::string_view stable_library = "/kernelwheel/library";

// Places in torch's headers and in the system's are numbered in the order of their first use, as
// lines of `stable_library`. Those in the project, the toolkit and other packages stay.
std::string with_neutral_lines(std::string_view ptx, std::string_view toolkit);

}  // namespace kw::cc
