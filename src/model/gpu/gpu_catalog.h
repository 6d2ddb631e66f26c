// GPUs by name, and the NVIDIA drivers that code needs, from data/gpus.toml.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/gpu/gpu_arch.h"

namespace kw {

// The GPUs of one architecture.
struct Gpu {
  // What the hardware is, so without a suffix or +PTX.
  GpuArch arch;
  std::vector<std::string> names;
  // NVIDIA: the first driver branch that knows it; 0 if that is not known.
  unsigned driver = 0;
  // Its cubins run on no other GPU. It runs others' only if they are of CUDA `shared_from` or
  // later, as major * 100 + minor; never if that is 0.
  bool is_jetson = false;
  unsigned shared_from = 0;
  // AMD: "gfx942", its settings such as "xnack-", and the generic target that covers it.
  std::string processor;
  std::vector<std::string> features;
  std::string generic;

  // "H100 (sm_90)".
  std::string title() const;
};

const std::vector<Gpu>& gpu_catalog();
// The GPU that `arch` is compiled for. One that the catalog lacks has no names.
Gpu gpu_for(const GpuArch& arch);
// In any case and spacing.
std::optional<GpuArch> find_gpu_by_name(std::string_view text);
// An architecture, or a GPU's name. Throws a usage error.
GpuArch parse_gpu_or_arch(std::string_view text);
// A list of those. Spaces separate items too, except within a name such as "RTX 5090".
std::vector<GpuArch> parse_gpu_list(std::string_view text);

// The first driver branch that compiles this version of PTX (major * 100 + minor).
std::optional<unsigned> driver_for_ptx(unsigned version);
// The first driver branch that runs programs of this major version of CUDA.
std::optional<unsigned> driver_for_cuda(unsigned major);
// The driver branch that came with this release of CUDA (major * 100 + minor).
std::optional<unsigned> driver_for_release(unsigned release);
// The last branch in the table. Code that is newer than the table needs a later one.
unsigned newest_known_driver();
// The oldest major version of CUDA that can have written this version of PTX.
unsigned cuda_major_for_ptx(unsigned version);

}  // namespace kw
