// Which cells of the matrix are built, with what, and why any is left out.
#pragma once

#include <string>
#include <vector>

#include "model/plan/matrix.h"

namespace kw {

struct LeftOut {
  std::string cell;
  std::string reason;
};

struct Plan {
  std::vector<Cell> cells;
  std::vector<LeftOut> left_out;
  // Defaults that were taken, and architectures that some cells do without.
  std::vector<std::string> notes;
  // Settings that have no effect.
  std::vector<std::string> warnings;
};

// By the settings and the tables; empty for the default index.
std::string torch_index_of(Cell cell, const HostFacts& host);

// A pair that does not exist, such as a torch and a toolkit, is left out. But a version or an
// architecture that was named and is built nowhere is an error. For `only`, see cell_selector.h.
Plan make_plan(const Config& config, const Project& project, const HostFacts& host,
               const std::vector<std::string>& only = {});

}  // namespace kw
