// Picks the first real error out of a failed build's output.
#pragma once

#include <string>
#include <string_view>

namespace kw {

// The first error of a compiler, a linker or CMake, with the lines that belong to it. Failing
// that, the last Python exception, or else the output's end.
std::string first_error(std::string_view output);

}  // namespace kw
