// What a repair is asked to do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace kw {

struct RepairOptions {
  // Such as manylinux_2_28, with or without its CPU. By default the oldest that the wheel meets.
  std::optional<std::string> platform;
  // Leaves out an older tag that the wheel also meets.
  bool only_platform = false;
  bool update_tags = true;
  // Refuses binaries that declare a need for more than baseline x86-64, instead of warning.
  bool check_isa = true;
  bool strip = false;
  // Follows the distribution's name in the folder for bundled libraries.
  std::string library_suffix = ".libs";

  // Globs for library names. `exclude` also matches paths, and beats `include`.
  std::vector<std::string> exclude;
  std::vector<std::string> include;
  // Like `include`, but nobody asked for them, so they need match nothing.
  std::vector<std::string> implied_include;

  // Searched like LD_LIBRARY_PATH.
  std::vector<fs::path> library_dirs;
  // Replaces ld.so.conf's folders and the loader's own.
  std::optional<std::vector<fs::path>> system_dirs;
  // Holds the target's system folders.
  std::optional<fs::path> sysroot;
  // A library found here belongs to a package, and is reached there instead of bundled.
  std::optional<fs::path> site_packages;
};

}  // namespace kw
