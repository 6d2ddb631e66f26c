// Choosing, among an index's wheels, the best for one environment and its GPUs.
#pragma once

#include "release/index_state.h"
#include "release/install_command.h"
#include "release/target.h"

namespace kw {

struct SelectRequest {
  fs::path index;
  // A name, perhaps with versions. Needed if the index has several projects.
  std::optional<Requirement> package;
  // Where the index is served. By default where it says, or else its folder.
  std::string url;
  // By default pip, unless the environment lacks it and there is uv.
  std::optional<Installer> installer;
  InstallTarget target;
};

// One variant of one version, and why it does not fit.
struct PassedOver {
  Version version;
  std::string variant;
  std::string reason;
};

struct Selection {
  std::string project;
  // Nothing if no wheel fits.
  std::optional<ReleasedWheel> wheel;
  // The last installs the wheel; one before it installs torch, if the environment has none.
  std::vector<Words> commands;
  std::vector<std::string> warnings;
  // The newest first.
  std::vector<PassedOver> passed_over;
};

Selection select_wheel(const SelectRequest& request);

}  // namespace kw
