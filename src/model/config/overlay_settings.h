// The settings for building with a packaging overlay, or with a command in place of a backend.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace kw {

struct OverlaySettings {
  fs::path folder;
  std::string build_command;
  // Globs, relative to the project and to the overlay.
  std::vector<std::string> require_source;
  std::vector<std::string> require_overlay;
};

}  // namespace kw
