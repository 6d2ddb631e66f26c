// The GPU targets on a compiler's command line, apart from its other arguments.
#pragma once

#include <string>
#include <vector>

#include "format/device/device_code.h"

namespace kw::cc {

struct GpuTarget {
  // One argument that asks for it alone.
  std::string option;
  DeviceImage image;
  // For a cubin: asks only for the PTX that it would be made from.
  std::string ptx_option;
};

struct GpuTargets {
  // False where the targets must stay: the call is for the CPU, takes only one, or is not
  // understood.
  bool can_change = false;
  bool is_of_nvcc = false;
  // nvlink takes no target of PTX alone.
  bool links = true;
  // It asks for all that there are, or for this machine's.
  bool takes_any = false;
  std::vector<GpuTarget> targets;
  std::vector<std::string> other_arguments;
  // The variables whose options are among those.
  std::vector<std::string> absorbed_variables;
};

GpuTargets nvcc_targets(const std::vector<std::string>& arguments);
// Without any target, only a call that `offloads` can change.
GpuTargets clang_targets(const std::vector<std::string>& arguments, bool offloads);

}  // namespace kw::cc
