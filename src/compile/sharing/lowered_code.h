// The C text that cicc's front end makes of the device code, in its .cudafe1.gpu file. It shows
// what an optimiser may rely on and PTX does not show: alignment, signedness, const, restrict,
// whether an asm is volatile, attributes and pragmas.
#pragma once

#include <string_view>

#include "base/sha256.h"

namespace kw::cc {

// Of the kernels, what else the PTX defines, and all that those refer to. Line numbers, made-up and
// mangled names, and the declarations that nothing uses leave it as it is.
Digest digest_of_lowered_code(std::string_view text, std::string_view ptx);

}  // namespace kw::cc
