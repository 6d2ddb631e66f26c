// `kernelwheel cc`: answers a compiler's call from the cache, or compiles it and stores the result.
#pragma once

#include <string>
#include <vector>

#include "base/variables.h"

namespace kw::cc {

// `command` is the compiler and its arguments. Returns the compiler's exit code. For a call that is
// no compile, this process becomes the compiler.
int launch(std::vector<std::string> command, const Variables& variables);

}  // namespace kw::cc
