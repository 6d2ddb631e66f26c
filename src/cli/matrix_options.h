// The options that `plan` and `build` share, made from the table of config keys.
#pragma once

#include <vector>

#include "cli/command.h"
#include "matrix/planned_project.h"

namespace kw {

std::vector<Option> matrix_options();
PlanRequest plan_request(const Arguments& arguments);

Option shard_option();
// The part of the plan that --shard names; all of it without that option.
Plan plan_of_shard(Plan plan, const Arguments& arguments);

}  // namespace kw
