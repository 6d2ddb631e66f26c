// The config that a cell's container builds from: what the file, variables and flags gave that
// cell.
#pragma once

#include <string>
#include <vector>

#include "model/plan/cell.h"

namespace kw {

// TOML for the `values` in their order, with the cell's own axes. It asks for no container and no
// cluster, since it is read where those have led.
std::string container_config(const Cell& cell, const std::vector<Value>& values);

}  // namespace kw
