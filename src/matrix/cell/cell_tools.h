// The programs that each cell is built with, found or provided before any work starts.
#pragma once

#include <optional>
#include <vector>

#include "matrix/record/earlier_build.h"
#include "model/plan/plan.h"
#include "toolchain/provide/provided_gcc.h"
#include "toolchain/python/interpreter.h"
#include "toolchain/vendor/gpu_vendor.h"
#include "toolchain/vendor/host_compiler.h"

namespace kw {

struct EquippedCell {
  Cell cell;
  // The one given with --env, or the one that an environment is made from.
  Interpreter python;
  std::optional<InstalledToolkit> toolkit;
  std::vector<HostCompiler> compilers;
  // Empty with --env.
  fs::path uv;

  // All that came from conda-forge.
  std::vector<Provided> provided;
  std::optional<ProvidedGcc> gcc;
  // Only for a cell of another CPU: runs that CPU's programs.
  fs::path emulator;
  // The version of the CUDA runtime for that CPU, if it came from PyPI.
  std::string target_runtime;
  bool lacks_static_runtime = false;
  std::optional<EarlierBuild> earlier;
  // For each of cell.also_serves that can be tested here.
  std::vector<EquippedCell> served;

  // Of that role; empty if there is none.
  fs::path provided_prefix(const std::string& role) const;
  bool is_cross() const { return cell.cpu != own_cpu_arch(); }
};

struct Equipment {
  std::vector<EquippedCell> cells;
  // Where the user asked to skip a missing Python, or named another cell's record.
  std::vector<std::pair<std::string, Error>> skipped;
};

// Throws if a cell lacks a tool that cannot be provided, or has two that don't fit.
Equipment equip_cells(const std::vector<Cell>& cells);
// Only with a Python and uv, which is all that a test needs.
Equipment equip_for_tests(const std::vector<Cell>& cells);

}  // namespace kw
