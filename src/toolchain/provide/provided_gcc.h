// A GCC of conda-forge, adapted so that what it links meets a manylinux policy.
#pragma once

#include "model/gpu/toolkit.h"
#include "model/python/policy.h"
#include "toolchain/provide/toolchain_store.h"

namespace kw {

struct ProvidedGcc {
  Provided part;
  CpuArch cpu;

  // Holds gcc, g++, cc, c++ and the binutils, by their plain names.
  fs::path bin() const { return part.prefix / "kernelwheel/bin"; }
  // Holds the libraries that it links by itself, such as libgomp.
  fs::path lib() const { return part.prefix / "kernelwheel/lib"; }
  fs::path sysroot() const;

  // Makes it the compiler of everything that runs with these variables, nvcc's included.
  void select(Variables& variables) const;
};

// The policy of `platform`, or of the default one. Throws for a musllinux tag.
const Policy& provided_policy(const std::optional<std::string>& platform, CpuArch cpu);

// `version` is like "13". If it is empty, the newest GCC up to `limit` is taken.
ProvidedGcc provide_gcc(const ToolchainStore& store, const Policy& policy, unsigned limit,
                        const std::string& version);

}  // namespace kw
