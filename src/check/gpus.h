// Which GPUs a wheel runs on, and the findings about its device code.
#pragma once

#include "check/check.h"
#include "check/contents.h"

namespace kw {

// Fills in the report's table of GPUs, and adds to its findings.
void check_gpus(const Contents& contents, const CheckRequest& request, WheelReport& report);

}  // namespace kw
