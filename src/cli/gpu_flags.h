// The --gpu-arch of the commands that take finished wheels.
#pragma once

#include <vector>

#include "cli/command.h"
#include "model/gpu/gpu_arch.h"

namespace kw {

// One value. Throws if it names nothing.
std::vector<GpuArch> parse_gpu_flag(const std::string& list);
// Of all the times that it is given. Throws if those name nothing.
std::vector<GpuArch> read_gpu_archs(const Arguments& arguments);

}  // namespace kw
