// Where a wheel's bytes go: by library, and by GPU architecture.
#pragma once

#include "check/check.h"
#include "check/contents.h"

namespace kw {

void measure_sizes(const Contents& contents, WheelReport& report);

}  // namespace kw
