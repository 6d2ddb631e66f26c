// The environment variables that a cell's build and tests run with.
#pragma once

#include "base/variables.h"
#include "model/plan/placeholders.h"
#include "toolchain/python/interpreter.h"

namespace kw {

// The config's own, with the `environment` setting, the mirrors and cmake-args on top. $NAME in
// the settings is expanded. A variable that needs a placeholder which is not given is not set.
Host configured_host(const Settings& settings, const Placeholders& values = {});
// With what the plan tells of the cell, for finding its tools.
Host configured_host(const Cell& cell);

struct CellVariables {
  Variables variables;
  // A sentence for each variable that a setting uses and that is not set.
  std::vector<std::string> warnings;
};

// With all placeholders, and the interpreter's environment activated. In the settings, $CUDA_HOME
// and its kin are the cell's.
CellVariables activated_variables(const Cell& cell, const Interpreter& interpreter,
                                  const CellPlaces& places, const fs::path& temp);

// Tells torch, CMake and scripts how many compiles to start.
void share_out_cores(const Cell& cell, unsigned jobs, Variables& variables);

}  // namespace kw
