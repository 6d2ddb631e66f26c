// One library without the code of other GPUs, with the rest compressed, and stripped.
#pragma once

#include <atomic>

#include "format/device/decompress.h"
#include "model/gpu/gpu_arch.h"
#include "release/device_section.h"

namespace kw {

struct SlimOptions {
  // Empty to keep every GPU's code.
  std::vector<GpuArch> gpu_archs;
  bool recompress = false;
  bool strip = false;
  // The oldest NVIDIA driver branch that users have; 0 for the toolkit's oldest.
  unsigned driver = 0;

  bool changes_nothing() const { return gpu_archs.empty() && !recompress && !strip; }
};

// Holds what is compressed anew until the wheel is written. Threads may share it.
class Spill {
 public:
  explicit Spill(const fs::path& path);
  Splice add(Bytes bytes);

 private:
  File file_;
  std::atomic<std::uint64_t> size_ = 0;
};

// For each image, whether one of those GPUs would load it. A file that serves none keeps its
// smallest, so that it fails at a launch as it did before.
std::vector<bool> images_to_keep(const DeviceUnit& unit, const std::vector<GpuArch>& gpu_archs);

// The best that the oldest driver which can load the library also decompresses.
Codec codec_for(const CheckedBinary& binary, const SlimOptions& options);

// Nothing if it stays as it is.
std::optional<Splice> slim_library(const Wheel& wheel, const CheckedBinary& binary,
                                   const std::optional<DeviceSection>& section,
                                   const SlimOptions& options, Spill& spill, unsigned threads);

}  // namespace kw
