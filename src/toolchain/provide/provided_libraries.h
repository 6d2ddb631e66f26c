// The libraries of conda-forge that `native-requires` names.
#pragma once

#include "toolchain/provide/toolchain_store.h"

namespace kw {

// `glibc` is the newest that they may need; empty for this machine's.
Provided provide_libraries(const ToolchainStore& store, std::vector<std::string> specs, CpuArch cpu,
                           const std::string& glibc);

// Lets compilers, linkers, CMake and pkg-config find them, before the system's.
void select_libraries(const fs::path& prefix, Variables& variables);

}  // namespace kw
