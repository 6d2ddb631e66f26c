#include "model/plan/cell_groups.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace kw {
namespace {

// Device code is compiled once for each architecture, and takes several times as long as all that
// a further Python needs.
std::size_t work_of(const CellGroup& group) {
  std::size_t archs = 0;
  for (const Cell& cell : group.cells) archs = std::max(archs, cell.gpu_archs.size());
  return 4 * archs + group.cells.size();
}

}  // namespace

std::vector<std::string> CellGroup::cell_names() const {
  return collect(cells, &Cell::name);
}

std::vector<CellGroup> group_cells(const std::vector<Cell>& cells) {
  std::vector<CellGroup> groups;
  for (const Cell& cell : cells) {
    Cell shape{cell.python, cell.torch, cell.toolkit, cell.cpu};
    if (cell.settings.cluster.groups_by_toolkit) shape.torch.reset();
    const std::string name = shape.name().substr(shape.name().find('-') + 1);
    auto group = std::ranges::find(groups, name, &CellGroup::name);
    if (group == groups.end()) group = groups.insert(group, {.name = name});
    group->cells.push_back(cell);
  }
  return groups;
}

std::vector<CellGroup> groups_of_shard(const std::vector<CellGroup>& groups, const Shard& shard) {
  // The largest first, each to the shard that has least so far.
  std::vector<std::size_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](auto i) { return work_of(groups[i]); });
  std::vector<std::size_t> loads(std::min(shard.count, groups.size()));
  std::vector<std::size_t> shard_of(groups.size());
  for (const std::size_t i : order) {
    const auto least = std::ranges::min_element(loads);
    *least += work_of(groups[i]);
    shard_of[i] = static_cast<std::size_t>(least - loads.begin()) + 1;
  }
  std::vector<CellGroup> chosen;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (shard_of[i] == shard.index) chosen.push_back(groups[i]);
  }
  return chosen;
}

}  // namespace kw
