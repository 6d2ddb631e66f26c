// The environment variables that a cell's build and tests run with.
#pragma once

#include "base/variables.h"
#include "model/plan/cell.h"
#include "toolchain/python/interpreter.h"

namespace kw {

// This process's own, with the `environment` setting, the mirrors and cmake-args on top. $NAME in
// the settings is expanded.
Variables configured_variables(const Settings& settings);

// Those, with the interpreter's environment activated.
Variables activated_variables(const Cell& cell, const Interpreter& interpreter,
                              const fs::path& temp);

// Tells torch, CMake and scripts what to build for, so that they never look for a GPU.
void ask_for_cell(const Cell& cell, unsigned jobs, Variables& variables);

}  // namespace kw
