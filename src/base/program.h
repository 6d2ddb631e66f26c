// Facts about this running program: its version, its file and its cache folder.
#pragma once

#include <optional>
#include <string_view>

#include "base/file.h"

namespace kw {

std::string_view own_version();
fs::path own_executable();
// In an emulated container, this program is the only one that is not of the image's CPU.
std::optional<std::string> container_cpu();
// KERNELWHEEL_CACHE_DIR, or `kernelwheel` in the XDG cache folder. Absolute; not created.
fs::path default_cache_dir();

}  // namespace kw
