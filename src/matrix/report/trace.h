// Where a build's time and memory went: as a trace, and as a few short tables.
#pragma once

#include <string>
#include <vector>

#include "matrix/cell/cell_result.h"

namespace kw {

// In Chrome's trace event format, which Perfetto opens. Each cell that was built is a process.
std::string matrix_trace(const std::vector<CellResult>& results);
std::string matrix_summary(const std::vector<CellResult>& results);

}  // namespace kw
