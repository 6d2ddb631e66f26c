// Which build of torch a cell gets, and from where: by the table, or else by asking the indexes.
#pragma once

#include <optional>
#include <string>

#include "model/plan/matrix.h"

namespace kw {

// Why a cell does not exist.
struct Obstacle {
  std::string cause;
  std::string hint;
};

Error cannot_build(const Cell& cell, const std::string& cause, const std::string& hint);

// Sets the cell's torch index, unless torch has no such build. What had to be asked or assumed is
// added to `notes`.
std::optional<Obstacle> choose_torch_index(Cell& cell, const HostFacts& host,
                                           std::vector<std::string>& notes);

}  // namespace kw
