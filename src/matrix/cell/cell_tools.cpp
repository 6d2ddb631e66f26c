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
    const Variables variables = configured_variables(cells[i].settings);
    pythons[i] = cells[i].environment.empty() ? find_python(cells[i].python, variables)
                                              : probe_interpreter(cells[i].environment, variables);
  });
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (first_like(i) != i) pythons[i] = pythons[first_like(i)];
  }
  return pythons;
}

std::vector<EquippedCell> equip(const std::vector<Cell>& cells, HostTools& host,
                                std::vector<LeftOut>& skipped, std::string& recorded_cell) {
  const auto pythons = find_pythons(cells);
  std::vector<EquippedCell> result;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Cell& cell = cells[i];
    try {
      EquippedCell equipped{.cell = cell, .earlier = read_earlier_build(cell)};
      if (equipped.earlier && equipped.earlier->cell != cell.name()) {
        recorded_cell = equipped.earlier->cell;
        skipped.push_back({cell.name(), format("the record is of {}", recorded_cell)});
      } else if (!pythons[i] && !equipped.is_cross() && cell.settings.skip_missing_python) {
        skipped.push_back({cell.name(), format("Python {} is not installed", cell.python)});
        if (cell.also_serves.empty()) continue;
        // The next cell that its wheel would serve builds that instead.
        Cell heir = cell.also_serves.front();
        heir.also_serves.assign(cell.also_serves.begin() + 1, cell.also_serves.end());
        std::ranges::move(equip({heir}, host, skipped, recorded_cell), std::back_inserter(result));
      } else {
        choose_tools(equipped, pythons[i], host);
        equipped.served = equip(cell.also_serves, host, skipped, recorded_cell);
        result.push_back(std::move(equipped));
      }
    } catch (const Error& error) {
      throw error.within(format("{} cannot be built", cell.name()));
    }
  }
  return result;
}

}  // namespace

std::vector<EquippedCell> equip_cells(const std::vector<Cell>& cells,
                                      std::vector<LeftOut>& skipped) {
  HostTools host;
  std::string recorded_cell;
  std::vector<EquippedCell> result = equip(cells, host, skipped, recorded_cell);
  if (!result.empty() || cells.empty()) return result;
  if (!recorded_cell.empty()) {
    throw Error::usage("there is no cell to build",
                       format("the record is of {}, which the plan lacks", recorded_cell),
                       "name that cell's Python, torch, toolkit and CPU");
  }
  throw Error("there is no cell to build", "none of the Pythons is installed",
              "install one of them");
}

}  // namespace kw
