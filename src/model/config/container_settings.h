// The settings for building in a container.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace kw {

// A file or folder of this machine, as a container sees it.
struct Mount {
  fs::path source;
  fs::path target;
  bool writable = false;
};

struct ContainerSettings {
  // "podman", "docker", "auto" or "none". Unset when nobody said.
  std::optional<std::string> engine;
  std::string image;
  fs::path dockerfile;
  std::vector<std::string> packages;
  std::vector<std::string> setup;
  // Globs of names.
  std::vector<std::string> variables;
  // A relative source starts from the project, and may have no target.
  std::vector<Mount> mounts;
  std::vector<std::string> options;
  bool reset = false;

  // Naming an image or a Dockerfile asks for a container too.
  bool is_wanted() const {
    return engine ? *engine != "none" : !image.empty() || !dockerfile.empty();
  }
};

}  // namespace kw
