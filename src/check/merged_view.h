// A merged wheel's binaries as one of its cells loads them, so that each cell is judged alone.
#pragma once

#include "check/contents.h"
#include "model/merged_wheel.h"

namespace kw {

// Each has the name, and the device code, that it had in the cell's own wheel. Its path is where it
// lies now. Adds a finding for whatever the cell lacks.
std::vector<CheckedBinary> binaries_of_cell(const Wheel& wheel,
                                            const std::vector<CheckedBinary>& all,
                                            const MergedWheel& merged, const MergedCell& cell,
                                            Findings& findings);

}  // namespace kw
