// Whether one binary is laid out as the loader needs, and asks for nothing that systems refuse.
#pragma once

#include "check/contents.h"

namespace kw {

void check_elf_structure(const CheckedBinary& binary, Findings& findings);

}  // namespace kw
