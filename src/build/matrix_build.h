// Builds every cell of a plan, several at a time.
#pragma once

#include <vector>

#include "build/cell_result.h"
#include "build/planned_project.h"
#include "build/progress.h"

namespace kw {

// Throws only before any cell has started. A failed cell neither stops nor touches the others.
std::vector<CellResult> build_matrix(const PlannedProject& planned, bool force,
                                     ProgressListener* listener = nullptr);

}  // namespace kw
