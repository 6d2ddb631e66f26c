// Building the user's own Dockerfile, with a cell's values as arguments and its secrets as mounts.
#pragma once

#include <string>
#include <vector>

#include "container/container_engine.h"
#include "model/plan/cell.h"

namespace kw {

// TORCH_VERSION, TOOLKIT, TOOLKIT_VERSION and CPU_ARCH.
Variables image_variables(const Cell& cell);

class Dockerfile {
 public:
  // Throws if there is no such file, or if it asks for a secret as an argument.
  explicit Dockerfile(const Cell& cell);

  const fs::path& path() const { return path_; }
  // The file and its arguments. Whether the files that it copies changed, the engine knows.
  std::string describe() const;
  // `options` are further ones for the engine's `build`. Returns the ids of the images, one after
  // each instruction, that are podman's cache; docker keeps its cache in the last image.
  std::vector<std::string> build(const ContainerEngine& engine, const std::string& tag,
                                 const std::vector<std::string>& options, const Log& log) const;

 private:
  Process build_command(const ContainerEngine& engine, const std::string& tag,
                        const std::vector<std::string>& options) const;

  fs::path path_;
  CpuArch cpu_;
  // Only those that it declares.
  // What the engine is started with.
  Variables own_;
  Variables arguments_;
  Variables secrets_;
};

}  // namespace kw
