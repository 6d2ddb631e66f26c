// Dividing a plan's cells among machines, so that no device code is compiled twice.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/config/shard.h"
#include "model/plan/cell.h"

namespace kw {

// Cells that differ only in their Python, or with `group-by` in their torch too, and so share their
// compiles.
struct CellGroup {
  // "torch2.11.0-cu130-x86_64": a cell's name less its Python. Or "cu130-x86_64".
  std::string name;
  std::vector<Cell> cells;

  std::vector<std::string> cell_names() const;
};

// In the order of the cells.
std::vector<CellGroup> group_cells(const std::vector<Cell>& cells);

// The shards of one plan hold each group exactly once, and about the same work. Where there are
// more shards than groups, the last are empty.
std::vector<CellGroup> groups_of_shard(const std::vector<CellGroup>& groups, const Shard& shard);

}  // namespace kw
