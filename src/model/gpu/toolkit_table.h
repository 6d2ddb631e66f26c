// data/toolkits.toml: each toolkit's architectures and host-compiler limits.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/gpu/gpu_arch.h"
#include "model/gpu/toolkit.h"

namespace kw {

struct ToolkitFacts {
  Toolkit toolkit;
  // Empty where the table does not list them.
  std::vector<GpuArch> archs;
  std::vector<GpuArch> default_archs;
  // The newest major version, by "gcc" or "clang".
  std::map<std::string, unsigned> newest_host_compiler;

  bool compiles_for(GpuArch arch) const;
  // Takes those of the nearest older release in the table, as far as it compiles for them.
  void inherit_default_archs();
};

// Oldest first, for each vendor.
const std::vector<ToolkitFacts>& known_toolkits();
// nullptr for a toolkit that the table does not know.
const ToolkitFacts* find_toolkit_facts(const Toolkit& toolkit);

// Whether `toolkit` can compile extensions for a torch that was built with `built_with`.
bool builds_for_torch(const Toolkit& toolkit, const Toolkit& built_with);

// What CMake means by `all` and `all-major`. Throws unless the toolkit's architectures are known.
std::vector<GpuArch> every_cuda_arch(const ToolkitFacts& facts, bool only_major);

// Reads architectures, GPUs, and generations such as "Hopper". Sorted, without repeats. A list
// with -real or -virtual in it is CMake's, where a bare number also asks for PTX.
std::vector<GpuArch> parse_gpu_archs(const std::vector<std::string>& items);

}  // namespace kw
