// The JSON Schema of the config, for editors, made from the table of keys.
#pragma once

#include <string>

namespace kw {

// It describes [tool.kernelwheel], which is also the top level of kernelwheel.toml.
std::string config_schema();

}  // namespace kw
