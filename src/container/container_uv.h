// A uv that runs in any image of a CPU.
#pragma once

#include "base/log.h"
#include "model/cpu_arch.h"

namespace kw {

// This machine's own if that will do. Otherwise the same release is installed in `folder` of the
// cache folder, once, from the index that `variables` name.
fs::path uv_for_container(CpuArch cpu, const fs::path& folder, const Host& host, const Log& log);

}  // namespace kw
