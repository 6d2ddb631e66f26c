// Installs a finished wheel, imports it, and runs the user's test command.
#pragma once

#include <string>
#include <vector>

#include "matrix/cell/cell_environment.h"

namespace kw {

struct WheelTest {
  const EquippedCell& equipped;
  fs::path wheel;
  // The staged project.
  fs::path project;
  // Private to the test.
  fs::path folder;
  CellEnvironment& environment;
  Placeholders placeholders;
  Variables variables;
  const Log& log;
  // What is not to be run.
  WheelSettings::Deferred deferred = WheelSettings::Deferred::none;
};

struct TestOutcome {
  bool cuda_available = false;
  // A module needs the driver, and there is none.
  bool is_import_unknown = false;
  std::vector<std::string> warnings;
};

// Throws if the wheel fails.
TestOutcome test_wheel(const WheelTest& test);

}  // namespace kw
