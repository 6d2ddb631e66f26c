// What one run of the backend builds for: a Python, its torch, and a toolkit.
#pragma once

#include <optional>

#include "backend/job.h"
#include "model/config/extension.h"
#include "toolchain/python/interpreter.h"
#include "toolchain/python/torch_installation.h"
#include "toolchain/vendor/gpu_vendor.h"

namespace kw {

struct BuildTarget {
  Interpreter python;
  InstalledPackages packages;
  // Only if an extension uses it.
  std::optional<TorchInstallation> torch;
  // Nothing for the CPU.
  std::optional<InstalledToolkit> toolkit;
  // Its name as a cell, and the config's settings for that cell.
  std::string cell;
  Settings settings;

  Circumstances circumstances() const;
  const GpuVendor& vendor() const { return gpu_vendor(toolkit->toolkit.vendor); }
};

// Throws if the choice of a toolkit is not clear, or if it does not fit torch.
BuildTarget find_target(const BackendJob& job);

// The named architectures, or the toolkit's default ones. Says which it takes.
std::vector<GpuArch> choose_archs(const BuildTarget& target);

}  // namespace kw
