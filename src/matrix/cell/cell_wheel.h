// Finishing and checking the backend's wheel, as its cell asks.
#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "matrix/cell/cell_tools.h"
#include "repair/finish.h"

namespace kw {

struct CellWheel {
  const EquippedCell& equipped;
  fs::path path;
  const Interpreter& interpreter;
  // Holds torch, if the cell has it.
  fs::path site_packages;
  const Log& log;
};

// `project` is the staged one, where relative folders of LD_LIBRARY_PATH start.
FinishedWheel finish_cell_wheel(const CellWheel& wheel, const fs::path& project,
                                const fs::path& out_dir);

// Adds to `warnings`, and then throws if there is an error.
void check_cell_wheel(const CellWheel& wheel, std::vector<std::string>& warnings);

}  // namespace kw
