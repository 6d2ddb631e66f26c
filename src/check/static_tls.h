// Whether initial-exec thread-local data fits what the loader keeps for libraries that come late.
#pragma once

#include "check/contents.h"
#include "check/link_graph.h"

namespace kw {

// From the wheel alone, as if nothing else in the process took any.
void check_static_tls(const Contents& contents, const std::vector<Load>& loads, Findings& findings);

}  // namespace kw
