// Whether a wheel would load in one environment: its libraries, and then every undefined symbol.
#pragma once

#include "check/check.h"
#include "check/contents.h"
#include "check/link_graph.h"

namespace kw {

// The request must have `site_packages`.
void check_environment(const Contents& contents, const std::vector<Load>& loads,
                       const CheckRequest& request, Findings& findings);

}  // namespace kw
