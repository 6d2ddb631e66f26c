// Whether `import torch` would find its libraries, and only one copy of each GPU library.
#pragma once

#include "model/finding.h"
#include "toolchain/python/torch_installation.h"

namespace kw {

void check_torch_libraries(const TorchInstallation& torch, Findings& findings);

}  // namespace kw
