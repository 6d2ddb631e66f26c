// Builds every cell of a plan, several at a time. A failed cell neither stops nor touches the
// others.
#pragma once

#include <vector>

#include "matrix/cell/cell_result.h"
#include "matrix/planned_project.h"

namespace kw {

// `plan` is the project's, or a part of it. Throws only if no cell was started.
std::vector<CellResult> build_matrix(const PlannedProject& planned, const Plan& plan, bool force);
// The part of another run's order that `stem` names (job_files.h), in a container or on a node.
std::vector<CellResult> build_job(const fs::path& stem, const Host& host);

}  // namespace kw
