// The programs of this machine that each cell is built with, found before any work starts.
#pragma once

#include <optional>
#include <vector>

#include "model/plan.h"
#include "toolchain/cuda.h"
#include "toolchain/host_compiler.h"
#include "toolchain/python.h"

namespace kw {

struct EquippedCell {
  Cell cell;
  // The one given with --env, or the one that an environment is made from.
  Interpreter python;
  std::optional<InstalledToolkit> toolkit;
  std::vector<HostCompiler> compilers;
  // Empty with --env.
  fs::path uv;
};

// Throws if a cell lacks a tool, or has two that don't fit. Where the user asked to skip a missing
// Python, its cells are added to `skipped` instead.
std::vector<EquippedCell> equip_cells(const std::vector<Cell>& cells,
                                      std::vector<LeftOut>& skipped);

}  // namespace kw
