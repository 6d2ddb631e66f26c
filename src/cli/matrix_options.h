// The options that `plan` and `build` share, made from the table of config keys.
#pragma once

#include <vector>

#include "build/planned_project.h"
#include "cli/command.h"

namespace kw {

std::vector<Option> matrix_options();
PlanRequest plan_request(const Arguments& arguments);

}  // namespace kw
