// A project's first config, from its files and this machine.
#pragma once

#include "init/config_draft.h"
#include "model/plan/matrix.h"

namespace kw {

struct FirstConfig {
  // Of kernelwheel.toml.
  std::string text;
  std::vector<std::string> notes;
};

// Throws if the project has a config already. The text is planned before it is returned.
FirstConfig draft_first_config(const Project& project, const HostFacts& host);

}  // namespace kw
