// The flags that `index` and `release` share.
#pragma once

#include "cli/command.h"
#include "release/index_upkeep.h"

namespace kw {

Option nightlies_option();
IndexUpkeep read_upkeep(const Arguments& arguments);

}  // namespace kw
