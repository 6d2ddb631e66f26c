// Where a build's time and memory went: as a trace, and as a few short tables.
#pragma once

#include <string>
#include <vector>

#include "matrix/cell/cell_result.h"

namespace kw {

struct TraceSlice {
  std::string name;
  double start = 0;
  double seconds = 0;
  std::uint64_t peak_memory = 0;
};

// Both are in Chrome's trace event format, which Perfetto opens. Each list of slices, in the order
// that they started, is a process; so is each cell that was built.
std::string slices_trace(const std::vector<std::vector<TraceSlice>>& processes);
std::string matrix_trace(const std::vector<CellResult>& results);
std::string matrix_summary(const std::vector<CellResult>& results);

}  // namespace kw
