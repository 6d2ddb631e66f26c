// Builds every cell of a plan, several at a time.
#pragma once

#include <vector>

#include "matrix/cell/cell_result.h"
#include "matrix/planned_project.h"
#include "matrix/report/progress.h"
#include "matrix/source/snapshot.h"

namespace kw {

// For a job of another run: that run's snapshot, and who follows the job.
struct OuterRun {
  Snapshot snapshot;
  ProgressListener* listener = nullptr;
};

// Throws only before any cell has started. A failed cell neither stops nor touches the others.
std::vector<CellResult> build_matrix(const PlannedProject& planned, bool force,
                                     const OuterRun* outer = nullptr);

}  // namespace kw
