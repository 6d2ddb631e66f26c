// Holds a compile's GPU targets against those of its cell, as gpu-arch-mode says.
#pragma once

#include <optional>

#include "compile/aim/gpu_targets.h"
#include "compile/request/settings.h"

namespace kw::cc {

struct Aimed {
  // Nothing if they stay as they are.
  std::optional<std::vector<std::string>> arguments;
  // How the targets then differ from the cell's, and what to do; empty if they do not.
  std::string mismatch;
};

Aimed aim_at(const GpuAim& aim, GpuTargets found);

}  // namespace kw::cc
