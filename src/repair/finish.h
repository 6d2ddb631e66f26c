// The last step of a cell: labels and repairs the backend's wheel in one pass.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "repair/options.h"

namespace kw {

struct FinishRequest {
  fs::path wheel;
  fs::path out_dir;
  // Such as cu130torch2.11. It follows any local version that the wheel has: 1.0+git1a2b.cu130.
  std::optional<std::string> label;
  // See RepairRequest.
  std::vector<std::string> requirements;
  fs::path debug_folder;
  // False changes only the metadata.
  bool repair = true;
  // Its library folders are searched before those of the variables.
  RepairOptions options;
  Variables variables;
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
