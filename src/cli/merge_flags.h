// The flags that `merge` and `release --merge` share.
#pragma once

#include "cli/command.h"
#include "release/merge/merge_plan.h"

namespace kw {

std::vector<Option> merge_options();
MergeOptions read_merge_options(const Arguments& arguments);

}  // namespace kw
