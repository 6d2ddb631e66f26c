// The folders in which this machine's dynamic loader looks for libraries, besides run paths.
#pragma once

#include <vector>

#include "base/file.h"

namespace kw {

// Those of LD_LIBRARY_PATH, which come after DT_RPATH but before DT_RUNPATH.
std::vector<fs::path> variable_library_folders();
// Those of /etc/ld.so.conf, then the loader's built-in ones. They come last.
// `root` is that of another system, such as a sysroot.
std::vector<fs::path> system_library_folders(const fs::path& root = "/");

}  // namespace kw
