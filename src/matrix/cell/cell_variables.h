// The environment variables that a cell's build and tests run with.
#pragma once

#include "base/variables.h"
#include "model/plan/cell.h"
#include "toolchain/python/interpreter.h"

namespace kw {

// The config's own, with the `environment` setting, the mirrors and cmake-args on top. $NAME in
// the settings is expanded.
Host configured_host(const Settings& settings);

// Those, with the interpreter's environment activated.
Variables activated_variables(const Cell& cell, const Interpreter& interpreter,
                              const fs::path& temp);

// Tells torch, CMake and scripts how many compiles to start.
void share_out_cores(const Cell& cell, unsigned jobs, Variables& variables);

}  // namespace kw
