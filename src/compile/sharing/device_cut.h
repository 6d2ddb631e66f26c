// For a CUDA file that uses Python in its host code: the text from which cicc makes the same device
// code for every Python.
#pragma once

#include <string>
#include <string_view>

#include "compile/sharing/cut.h"

namespace kw::cc {

// Also cuts the project's declarations that use Python. Returns why that could change the device
// code unnoticed, or nothing.
std::string cut_host_code(Cut& cut);

// cudafe++ gives each kernel template a body that does nothing, and cicc's stubs replace it for
// every instance that cicc saw. In the text returned, an instance that is left does not assemble.
// Throws if those bodies are not as expected.
std::string with_missing_kernels_refused(std::string_view host_text);

}  // namespace kw::cc
