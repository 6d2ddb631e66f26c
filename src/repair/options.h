// What a repair is asked to do.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "loader/library_search.h"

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

  SearchOptions search;
  // A library found here belongs to a package, and is reached there instead of bundled.
  std::optional<fs::path> site_packages;

  // Adds AUDITWHEEL_LD_LIBRARY_PATH, then, unless the target is another system, LD_LIBRARY_PATH.
  void add_library_dirs(const Variables& variables, bool for_this_system) {
    const auto out = std::back_inserter(search.library_dirs);
    std::ranges::copy(library_dirs_in(variables, "AUDITWHEEL_LD_LIBRARY_PATH"), out);
    if (for_this_system) std::ranges::copy(library_dirs_in(variables), out);
  }
};

}  // namespace kw
