// Whether `import torch` would find its libraries, and only one copy of each GPU library.
#pragma once

#include "base/variables.h"
#include "model/finding.h"
#include "toolchain/python/torch_installation.h"

namespace kw {

void check_torch_libraries(const TorchInstallation& torch, const Variables& variables,
                           Findings& findings);

}  // namespace kw
