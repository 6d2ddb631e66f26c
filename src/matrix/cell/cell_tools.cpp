#include "matrix/cell/cell_tools.h"

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "base/text.h"
#include "matrix/cell/cell_variables.h"
#include "matrix/cell/tool_choice.h"

namespace kw {
namespace {

// Looked up side by side, as a pyenv shim takes a tenth of a second to answer.
std::vector<std::optional<Interpreter>> find_pythons(const std::vector<Cell>& cells) {
  std::map<std::pair<PythonVersion, fs::path>, std::size_t> first_cell;
  for (std::size_t i = 0; i < cells.size(); ++i)
    first_cell.emplace(std::pair(cells[i].python, cells[i].environment), i);
  const auto first_like = [&](std::size_t i) {
    return first_cell.at({cells[i].python, cells[i].environment});
  };
  std::vector<std::optional<Interpreter>> pythons(cells.size());
  parallel_for(cells.size(), 8, [&](std::size_t i) {
    if (first_like(i) != i) return;
    const Host host = configured_host(cells[i]);
    pythons[i] = cells[i].environment.empty() ? find_python(cells[i].python, host)
                                              : probe_interpreter(cells[i].environment, host);
  });
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (first_like(i) != i) pythons[i] = pythons[first_like(i)];
  }
  return pythons;
}

std::vector<EquippedCell> equip(const std::vector<Cell>& cells, HostTools& found,
                                decltype(Equipment::skipped)& skipped) {
  const auto pythons = find_pythons(cells);
  std::vector<EquippedCell> result;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Cell& cell = cells[i];
    try {
      EquippedCell equipped{.cell = cell, .earlier = read_earlier_build(cell)};
      if (equipped.earlier && equipped.earlier->cell != cell.name()) {
        skipped.emplace_back(cell.name(),
                             Error(format("the record is of {}", equipped.earlier->cell)));
      } else if (!pythons[i] && !equipped.is_cross() && cell.settings.skip_missing_python) {
        const bool is_contained =
            cell.settings.host->get("KERNELWHEEL_CONTAINER_IMAGE").has_value();
        const Error reason(is_contained ? format("its image has no Python {}", cell.python)
                                        : format("Python {} is not installed", cell.python));
        skipped.emplace_back(cell.name(), reason.as(Error::Kind::missing_python));
        if (cell.also_serves.empty()) continue;
        // The next cell that its wheel would serve builds that instead.
        Cell heir = cell.also_serves.front();
        heir.also_serves.assign(cell.also_serves.begin() + 1, cell.also_serves.end());
        std::ranges::move(equip({heir}, found, skipped), std::back_inserter(result));
      } else {
        choose_tools(equipped, pythons[i], found);
        equipped.served = equip(cell.also_serves, found, skipped);
        result.push_back(std::move(equipped));
      }
    } catch (const Error& error) {
      throw error.within(format("{} cannot be built", cell.name())).as(Error::Kind::of_cell);
    }
  }
  return result;
}

}  // namespace

fs::path EquippedCell::provided_prefix(const std::string& role) const {
  const auto part = std::ranges::find(provided, role, &Provided::role);
  return part == provided.end() ? fs::path() : part->prefix;
}

Equipment equip_for_tests(const std::vector<Cell>& cells) {
  HostTools found{.only_python = true};
  Equipment equipment;
  equipment.cells = equip(cells, found, equipment.skipped);
  return equipment;
}

Equipment equip_cells(const std::vector<Cell>& cells) {
  HostTools found;
  Equipment equipment;
  equipment.cells = equip(cells, found, equipment.skipped);
  return equipment;
}

}  // namespace kw
