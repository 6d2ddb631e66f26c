// Finishing and checking the backend's wheel, as its cell asks.
#pragma once

#include <string>
#include <vector>

#include "matrix/cell/cell_environment.h"
#include "repair/finish.h"

namespace kw {

struct CellWheel {
  const EquippedCell& equipped;
  fs::path path;
  const CellEnvironment& environment;
  const Log& log;
};

// Relative folders of LD_LIBRARY_PATH in `variables` start from `project`, the staged one.
FinishedWheel finish_cell_wheel(const CellWheel& wheel, const Variables& variables,
                                const fs::path& project, const fs::path& out_dir,
                                const fs::path& debug_folder);

// Copies the wheel that the cell shares with another into `out_dir`, with its own label.
FinishedWheel take_shared_wheel(const Cell& cell, const fs::path& out_dir);

// Adds to the record, and then throws if there is an error.
void check_cell_wheel(const CellWheel& wheel, BuildRecord& record);

}  // namespace kw
