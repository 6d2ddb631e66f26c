// Which device code a GPU's driver can load.
#pragma once

#include "format/device/device_code.h"
#include "model/gpu/gpu_catalog.h"

namespace kw {

// The image is of that GPU's vendor.
bool image_fits(const DeviceImage& image, const Gpu& gpu);

}  // namespace kw
