// The settings in force, as `build` prints them first, with credentials hidden.
#pragma once

#include <string>

#include "model/config/config.h"
#include "model/plan/plan.h"

namespace kw {

// Each value that a cell gets and where it was set, then the folders and sources left at their
// defaults, then the variables that steer compilers.
std::string summarise_settings(const Config& config, const std::vector<Cell>& cells);

}  // namespace kw
