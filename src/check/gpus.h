// Which GPUs a wheel runs on, and the findings about its device code.
#pragma once

#include "check/check.h"
#include "check/contents.h"

namespace kw {

// The runtime can need a newer driver than the kernels do. Where it is linked in statically, the
// empty cubin of the link, or any other, tells its version.
std::optional<unsigned> cuda_major_in(const CheckedBinary& binary);

// Fills in the report's table of GPUs, and adds to its findings.
void check_gpus(const Contents& contents, const CheckRequest& request, WheelReport& report);

}  // namespace kw
