// Builds a plan on Slurm: a job for each group of cells, followed until every cell has ended.
#pragma once

#include <vector>

#include "base/variables.h"
#include "matrix/cell/cell_result.h"
#include "matrix/planned_project.h"

namespace kw {

// Each job runs `build --slurm-job STEM` (job_files.h) in the working folder, with `variables`.
// Throws only if no job could be submitted.
std::vector<CellResult> build_on_slurm(const PlannedProject& planned, const Variables& variables);

}  // namespace kw
