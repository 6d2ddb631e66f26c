// Reads a project as its overlay leaves it, once the files that it requires are known to be there.
#pragma once

#include "model/config/overlay_settings.h"
#include "model/python/project.h"

namespace kw {

// With a build command, neither folder need be a Python project.
Project load_overlaid_project(const fs::path& folder, const OverlaySettings& overlay);

}  // namespace kw
