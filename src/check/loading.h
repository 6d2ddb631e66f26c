// Whether a wheel's binaries will find their libraries, judged from the wheel alone.
#pragma once

#include "check/contents.h"
#include "check/link_graph.h"

namespace kw {

// Libraries that match a glob of `excluded` are left to the user's system on purpose.
void check_loading(const Contents& contents, const std::vector<Load>& loads,
                   const std::vector<std::string>& excluded, Findings& findings);

}  // namespace kw
