// hipcc only puts a command line for clang together. The launcher asks it for that on every call,
// so that whatever it reads on the way counts, and then deals with clang.
#pragma once

#include <string>
#include <vector>

#include "base/variables.h"

namespace kw::cc {

// Empty if `command` is not a compile, or if hipcc's answer is not plain.
std::vector<std::string> command_behind_hipcc(std::vector<std::string> command,
                                              Variables variables);

}  // namespace kw::cc
