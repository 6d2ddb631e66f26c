// podman or docker: finding one that answers, and asking it about images.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "model/cpu_arch.h"

namespace kw {

struct ContainerImage {
  // The engine's.
  std::string id;
  // Of its layers and variables. Unlike the id, it survives a save and a load in any engine.
  std::string digest;
  CpuArch cpu = CpuArch::x86_64;
  // The names of those that it sets.
  std::vector<std::string> variables;
};

class ContainerEngine {
 public:
  // `wanted` is "podman", "docker", or "auto" for the first of them that works. Throws if none
  // does.
  static ContainerEngine find(const std::string& wanted);

  // Also true of a `docker` that is podman under another name.
  bool is_podman() const { return is_podman_; }
  std::string name() const { return is_podman_ ? "podman" : "docker"; }
  // Whether root in a container is the calling user outside it.
  bool is_rootless() const { return is_rootless_; }
  // Whether a container's users are other users outside it, unless it is told otherwise.
  bool remaps_users() const { return remaps_users_; }

  Process command(std::vector<std::string> arguments) const;
  // Returns what it printed. Throws `failure` if it fails.
  std::string ask(const std::vector<std::string>& arguments, const std::string& failure) const;

  // Nothing if the engine does not hold it.
  std::optional<ContainerImage> inspect(const std::string& image) const;
  // Takes the image for `cpu`, where the name stands for several.
  ContainerImage pull(const std::string& image, CpuArch cpu, const Log& log) const;
  // Options of `run` and `build` that give a container this process's network and limits.
  std::vector<std::string> host_options() const;

 private:
  explicit ContainerEngine(const std::string& name);

  fs::path program_;
  bool is_podman_ = false;
  bool is_rootless_ = false;
  bool remaps_users_ = false;
};

// "--platform=linux/arm64".
std::string platform_option(CpuArch cpu);

}  // namespace kw
