// The environment variables that can change what a compiler makes. PATH is not among them: it
// counts through the programs that are found on it.
#pragma once

#include <string_view>

#include "compile/request/request.h"

namespace kw::cc {

bool steers_compile(std::string_view variable, const Request& request);
// Whether cudafe++, cicc or ptxas reads it.
bool steers_device_tools(std::string_view variable);

}  // namespace kw::cc
