#include "model/gpu/image_fit.h"

#include <algorithm>

namespace kw {
namespace {

// Jetson Thor was 10.1, and is 11.0 from CUDA 13.
constexpr unsigned old_thor = 101;
constexpr unsigned new_thor = 110;

bool is_jetson(unsigned capability) {
  return std::ranges::any_of(gpu_catalog(), [&](const Gpu& gpu) {
    return gpu.is_jetson && gpu.arch.number == capability;
  });
}

bool nvidia_image_fits(const DeviceImage& image, const Gpu& gpu) {
  const unsigned number = gpu.arch.number;
  if (image.capability == number) return true;
  if (image.capability > number || image.suffix == 'a') return false;
  if (image.kind == DeviceImage::Kind::ptx && image.suffix == 0) return true;
  if (image.capability == old_thor && number == new_thor) return image.suffix == 0;
  if (image.capability / 10 != number / 10 || is_jetson(image.capability)) return false;
  return !gpu.is_jetson || (gpu.shared_from != 0 && image.cuda_release >= gpu.shared_from);
}

// A feature that the code leaves out may have either setting.
bool amd_image_fits(const DeviceImage& image, const Gpu& gpu) {
  if (image.processor != gpu.processor && image.processor != gpu.generic) return false;
  return std::ranges::all_of(image.features, [&](const std::string& feature) {
    return std::ranges::count(gpu.features, feature) != 0 ||
           (gpu.features.empty() && feature.ends_with('-'));
  });
}

}  // namespace

bool image_fits(const DeviceImage& image, const Gpu& gpu) {
  if (gpu.arch.family == GpuArch::Family::other) return image.target == gpu.arch.name();
  return gpu.arch.family == GpuArch::Family::amd ? amd_image_fits(image, gpu)
                                                 : nvidia_image_fits(image, gpu);
}

}  // namespace kw
