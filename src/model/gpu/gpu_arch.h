// A GPU architecture to compile for: sm_90a, gfx90a:xnack-, mp_31.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/gpu/toolkit.h"

namespace kw {

struct GpuArch {
  // By the form of its device code. `other` is one that kernelwheel cannot read.
  enum class Family { nvidia, amd, other };

  Family family = Family::nvidia;
  // All but AMD: 90 for sm_90a, 31 for mp_31.
  unsigned number = 0;
  // NVIDIA: 'a', 'f' or 0.
  char suffix = 0;
  // NVIDIA: PTX is wanted as well as a cubin.
  bool ptx = false;
  // All but NVIDIA: its name, with any features: "gfx90a:xnack-".
  std::string target;

  // "9.0a", "sm_90a", "90a", "9.0+PTX", "compute_90", "90-real", "gfx942", "mp_31".
  static std::optional<GpuArch> try_parse(std::string_view text);
  static GpuArch parse(std::string_view text);

  unsigned major() const { return number / 10; }
  unsigned minor() const { return number % 10; }
  bool belongs_to(Vendor vendor) const {
    return vendor.is_gpu() && name().starts_with(vendor->arch_prefix);
  }

  // As config and TORCH_CUDA_ARCH_LIST spell it: "9.0a", "10.0+PTX", "gfx90a", "mp_31".
  std::string str() const;
  // As compilers spell it: "sm_90a", "gfx90a", "mp_31".
  std::string name() const;
  // As CMake spells it: "90-real" for the cubin alone, "90" with PTX.
  std::string for_cmake() const;
  // The compiler's options for it.
  std::vector<std::string> options() const;

  auto operator<=>(const GpuArch&) const = default;
};

// What becomes of a compile whose targets are not those of the cell.
enum class GpuArchMode { ask, limit, force };

}  // namespace kw
