// Keeps what a repair strips from a wheel's own binaries.
#pragma once

#include "repair/plan.h"

namespace kw {

// Writes MEMBER.debug for each, and links to it where gdb looks: .build-id/ab/cdef.debug.
void write_debug_files(const Wheel& wheel, const Survey& survey, const RepairPlan& plan,
                       const fs::path& folder);

}  // namespace kw
