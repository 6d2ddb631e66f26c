// Installs a finished wheel, imports it, and runs the user's test command.
#pragma once

#include <string>
#include <vector>

#include "matrix/cell/cell_tools.h"
#include "toolchain/python/environment.h"

namespace kw {

struct WheelTest {
  const EquippedCell& equipped;
  fs::path wheel;
  // The staged project.
  fs::path project;
  // Private to the test.
  fs::path folder;
  const Interpreter& interpreter;
  // Holds torch, if the cell has it.
  fs::path site_packages;
  // nullptr with --env, whose environment must stay as it is.
  Environment* environment;
  Variables variables;
  const Log& log;
};

struct TestOutcome {
  bool cuda_available = false;
  std::vector<std::string> warnings;
};

// Throws if the wheel fails.
TestOutcome test_wheel(const WheelTest& test);

}  // namespace kw
