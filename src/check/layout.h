// Where a wheel's members would be installed: whether there is such a place, and whose it is.
#pragma once

#include "check/contents.h"

namespace kw {

void check_layout(const Contents& contents, Findings& findings);

}  // namespace kw
