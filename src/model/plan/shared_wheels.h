// Cells that one wheel serves, because it is bound to no one Python or to no one torch.
#pragma once

#include "model/plan/plan.h"

namespace kw {

// Moves each such cell into the `also_serves` of the one with the oldest torch and Python. Only for
// kernelwheel's own backend, whose tags are known beforehand.
void collapse_cells(Plan& plan, const Config& config);

}  // namespace kw
