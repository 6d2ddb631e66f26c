// The cross product of the axes, with a stated default for each axis that nobody named.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/config/config.h"
#include "model/plan/cell.h"
#include "model/python/project.h"

namespace kw {

// An environment given with --env, which fixes a cell's Python and torch.
struct GivenEnvironment {
  fs::path interpreter;
  PythonVersion python;
  std::optional<Version> torch;
  // What that torch was built with.
  Toolkit torch_toolkit;
};

// What an index says of one torch for one CPU.
struct TorchOffer {
  // Empty for the default one.
  std::string index;
  Toolkit toolkit;
  std::vector<PythonVersion> pythons;
  // NVIDIA's packages that it brings.
  std::vector<std::string> libraries;
};

// What is known of this machine. The first two are needed only where their axis is not named.
struct HostFacts {
  std::optional<PythonVersion> python;
  std::optional<Toolkit> toolkit;
  std::vector<GivenEnvironment> environments;
  // For where the tables end. This gives nothing for a toolkit that is not installed.
  std::function<std::optional<ToolkitFacts>(const Cell&)> ask_toolkit;
  // Throws, with the reason, if the index does not have the cell's torch.
  std::function<TorchOffer(const Cell&, const std::string& index)> ask_index;
};

// Cells with only their axes and environment set. Defaults that were taken are added to `notes`.
std::vector<Cell> span_matrix(const Config& config, const Project& project, const HostFacts& host,
                              std::vector<std::string>& notes);

}  // namespace kw
