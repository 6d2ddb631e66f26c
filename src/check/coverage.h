// The rules by which a driver picks device code for a GPU, and what follows for a whole library.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "format/device/device_code.h"
#include "model/gpu/gpu_catalog.h"

namespace kw {

enum class Support { native, jit, partial, none, unknown };

// Drivers before CUDA 12.4's cannot decompress zstd.
inline constexpr unsigned zstd_driver = 550;

struct Coverage {
  Support support = Support::none;
  // The oldest NVIDIA driver branch that will do; 0 where none is known.
  unsigned driver = 0;
  // That is only a lower bound: the code is newer than data/gpus.toml, or names no release.
  bool driver_is_newer = false;

  // Nothing for a branch that is later than the table's.
  void require(std::optional<unsigned> branch);
  bool runs() const { return support == Support::native || support == Support::jit; }
};

std::string_view support_name(Support support);

// What holds for several parts that are all needed.
Coverage combine(const std::vector<Coverage>& parts);

bool has_kernels(const DeviceUnit& unit);
// Whether the library has kernels for that vendor's GPUs, or unread code that is that vendor's.
bool is_for_vendor(const DeviceCode& code, const GpuArch& arch);

Coverage unit_coverage(const DeviceUnit& unit, const Gpu& gpu);

struct LibraryCoverage {
  Coverage coverage;
  std::vector<const DeviceUnit*> short_units;
  std::vector<const DeviceUnit*> jit_units;
};

LibraryCoverage library_coverage(const DeviceCode& code, const Gpu& gpu);

}  // namespace kw
