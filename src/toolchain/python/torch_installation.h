// An installed torch and the NVIDIA packages around it, judged from their files alone.
#pragma once

#include <optional>
#include <vector>

#include "base/error.h"
#include "model/gpu/toolkit.h"
#include "model/python/packages.h"

namespace kw {

struct TorchInstallation {
  // As its metadata has it, with any local label.
  Version version;
  // What it was built with.
  Toolkit toolkit;
  fs::path site_packages;
};

std::optional<TorchInstallation> find_torch(const InstalledPackages& packages);

// Every NVIDIA package that torch pins is there at that version, cuSPARSELt lies where torch
// looks, and no package of another CUDA major has written over one. Empty when all of that holds.
// `overrides` take the place of torch's pins.
std::vector<Error> find_torch_faults(const TorchInstallation& torch,
                                     const InstalledPackages& packages, const MarkerValues& markers,
                                     const std::vector<Requirement>& overrides = {});

// Those of torch's pins that the installed packages do not meet.
std::vector<Requirement> unmet_torch_pins(const InstalledPackages& packages,
                                          const MarkerValues& markers);

// Throws unless `toolkit` can build for this torch.
void require_torch_for(const Toolkit& toolkit, const TorchInstallation& torch);

}  // namespace kw
