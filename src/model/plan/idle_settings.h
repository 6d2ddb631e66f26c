// Finds the settings that have no effect on a plan.
#pragma once

#include "model/plan/plan.h"

namespace kw {

// Each is a warning. It is only a note if a flag or --env took this run out of its reach.
void add_idle_settings(const Config& config, const Project& project, Plan& plan);

}  // namespace kw
