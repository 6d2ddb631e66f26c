// One cell's whole life, from its environment to its published wheel.
#pragma once

#include "matrix/cell/cell_tools.h"
#include "matrix/run/executor.h"
#include "matrix/source/staging.h"

namespace kw {

// What the cells that one process builds share.
struct LocalRun {
  const Run& run;
  Staging& staging;
  Progress& progress;
};

// A failure is part of the result; it is not thrown.
CellResult build_cell(const LocalRun& local, const EquippedCell& equipped);

}  // namespace kw
