// The flags that `repair`, `show` and `retag` share, and their loop over wheels.
#pragma once

#include <functional>
#include <vector>

#include "cli/command.h"
#include "repair/repair.h"

namespace kw {

// Adds those of `repair` and `show` that say where libraries are found, and which are wanted.
void add_analysis_options(Command& command);
RepairOptions read_analysis_options(const Arguments& arguments);

// Adds --json and the wheels.
void add_wheel_options(Command& command);

// Adds -w.
void add_output_options(Command& command);
WriteOptions read_output_options(const Arguments& arguments);

// Calls `process` for each wheel, and prints the warnings that it returns. A wheel that fails is
// reported and does not stop the others. Returns the exit code.
int for_each_wheel(const Arguments& arguments,
                   const std::function<std::vector<std::string>(const fs::path&)>& process);

}  // namespace kw
