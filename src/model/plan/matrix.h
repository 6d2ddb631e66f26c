// The cross product of the axes, with a stated default for each axis that nobody named.
#pragma once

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

// What is known of this machine. The first two are needed only where their axis is not named.
struct HostFacts {
  std::optional<PythonVersion> python;
  std::optional<Toolkit> toolkit;
  std::vector<GivenEnvironment> environments;
};

// Cells with only their axes and environment set. Defaults that were taken are added to `notes`.
std::vector<Cell> span_matrix(const Config& config, const Project& project, const HostFacts& host,
                              std::vector<std::string>& notes);

}  // namespace kw
