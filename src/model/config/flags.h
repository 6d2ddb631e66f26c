// Flags as people write them in a config or a variable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kw {

// Splits at white space as a shell does, minding quotes and backslashes. Throws at an open quote.
std::vector<std::string> split_flags(std::string_view text);

}  // namespace kw
