// A folder of links that looks like a CUDA toolkit as NVIDIA's installer lays it out, whatever the
// real one's layout, and whose nvcc is a shim.
#pragma once

#include "base/file.h"
#include "compile/inject/shims.h"

namespace kw::cc {

void lay_out_shadow_toolkit(const fs::path& toolkit, const fs::path& shadow,
                            const ShimWriter& shims);
// The same for ROCm and DTK, with bin/hipcc as the shim.
void lay_out_shadow_rocm(const fs::path& toolkit, const fs::path& shadow, const ShimWriter& shims);

}  // namespace kw::cc
