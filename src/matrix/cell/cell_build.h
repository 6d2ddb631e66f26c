// One cell's whole life, from its environment to its published wheel.
#pragma once

#include "matrix/cell/cell_result.h"
#include "matrix/planned_project.h"
#include "matrix/report/progress.h"
#include "matrix/source/staging.h"

namespace kw {

// What the cells of one run share.
struct Run {
  const PlannedProject& planned;
  const Snapshot& source;
  Staging& staging;
  fs::path cache_dir;
  // This project's part of the work folder.
  fs::path work_dir;
  unsigned jobs;
  bool force;
  Progress& progress;
};

// A failure is part of the result; it is not thrown.
CellResult build_cell(const Run& run, const EquippedCell& equipped);

}  // namespace kw
