// The environment variables that can change what a compiler makes. PATH is not among them: it
// counts through the programs that are found on it.
#pragma once

#include <string_view>

namespace kw::cc {

bool steers_every_compiler(std::string_view variable);
bool steers_nvcc(std::string_view variable);
// Whether cudafe++, cicc or ptxas reads it.
bool steers_device_tools(std::string_view variable);

}  // namespace kw::cc
