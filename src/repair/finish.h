// The last step of a cell: labels and repairs the backend's wheel in one pass.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace kw {

struct FinishRequest {
  fs::path wheel;
  fs::path out_dir;
  // Such as cu130torch2.11. It follows any local version that the wheel has: 1.0+git1a2b.cu130.
  std::optional<std::string> label;
  // False changes only the label.
  bool repair = true;
  // Such as manylinux_2_28, with or without its CPU. By default the oldest that the wheel meets.
  std::optional<std::string> platform;
  // Globs for the libraries to leave out, and for those to bundle although others provide them.
  std::vector<std::string> exclude;
  std::vector<std::string> include;
  // More to bundle, which need match nothing.
  std::vector<std::string> implied_include;
  // Searched before LD_LIBRARY_PATH: the toolkit's folders, for one.
  std::vector<fs::path> library_dirs;
  // The cell's environment. A library found there belongs to a package, and is left out.
  std::optional<fs::path> site_packages;
  // Holds the system's libraries, where those are not this machine's.
  std::optional<fs::path> sysroot;
};

struct FinishedWheel {
  fs::path path;
  // As in the file name, so an old tag comes with its alias, after a dot.
  std::string platform_tag;
  // What was bundled or left out and why, a line each.
  std::vector<std::string> report;
  std::vector<std::string> warnings;
};

// Prints nothing, throws Error, and may be called from several threads at once.
FinishedWheel finish_wheel(const FinishRequest& request);

}  // namespace kw
