// A ROCm of AMD's pip packages, in an environment of its own.
#pragma once

#include <functional>

#include "toolchain/provide/toolchain_store.h"
#include "toolchain/python/uv.h"

namespace kw {

// Returns the toolkit's root.
fs::path provide_rocm(const ToolchainStore& store, const Toolkit& toolkit, const std::string& index,
                      const fs::path& python, const std::function<Uv(const Log&)>& make_uv);

}  // namespace kw
