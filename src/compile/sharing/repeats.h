// gcc skips a header under #pragma once if it has read another with the same content and date.
// torch has such pairs, and each installation dates them by chance, so its text comes with repeats
// or not.
#pragma once

#include <vector>

#include "compile/sharing/declarations.h"
#include "compile/sharing/unit_text.h"

namespace kw::cc {

// Of the declarations that stay: those that say again, word for word and in the same block, what an
// earlier one has said, and so add nothing. The opening of a namespace can be one.
std::vector<std::size_t> repeated_declarations(const std::vector<Declaration>& declarations,
                                               const std::vector<bool>& stays,
                                               const UnitText& unit);

}  // namespace kw::cc
