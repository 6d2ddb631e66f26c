// The environment and the GPUs that a wheel is chosen for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/gpu/gpu_catalog.h"
#include "model/python/policy.h"
#include "toolchain/python/interpreter.h"

namespace kw {

struct InstallTarget {
  Interpreter python;
  bool has_pip = false;
  std::optional<CpuArch> cpu;
  // Nothing where the C library is another, such as musl.
  std::optional<Version> glibc;
  std::optional<Version> torch;
  // What that torch was built with.
  Toolkit torch_toolkit;
  // Each architecture once.
  std::vector<Gpu> gpus;
  // NVIDIA's driver branch; 0 if it is not known.
  unsigned driver = 0;

  // "Python 3.12, x86_64, glibc 2.36, torch 2.11.0 (CUDA 13.0), H100 (sm_90), driver 580".
  std::string describe() const;
};

// With this machine's GPUs and driver, unless `gpu_archs` names others.
InstallTarget examine_target(const fs::path& python, const std::vector<GpuArch>& gpu_archs,
                             const Host& host);

// As pip asks it: this program is static, and has a C library of its own. Nothing for musl.
std::optional<Version> glibc_of(const Interpreter& python, const Host& host);

// 580 for "580.65.06"; nothing for what is not such a version.
std::optional<unsigned> driver_branch(std::string_view version);
// Throws a usage error instead.
unsigned parse_driver_branch(std::string_view version);

}  // namespace kw
