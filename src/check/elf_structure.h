// Whether one binary is laid out as the loader needs, and asks for nothing that systems refuse.
#pragma once

#include "check/contents.h"

namespace kw {

// Empty if the loader can map the file.
std::string layout_fault(const CheckedBinary& binary);
bool wants_executable_stack(const ElfFile& elf);

void check_elf_structure(const CheckedBinary& binary, Findings& findings);

}  // namespace kw
