#include "model/plan/shared_wheels.h"

#include <algorithm>

#include "base/text.h"
#include "model/config/extension.h"
#include "model/gpu/label.h"
#include "model/plan/placeholders.h"

namespace kw {
namespace {

// All that a cell's wheel is made from.
struct WheelRecipe {
  std::string tag;
  std::optional<Version> torch;
  Toolkit toolkit;
  CpuArch cpu;
  std::vector<GpuArch> archs;
  std::string settings;
  std::vector<ExtensionOptions> options;

  bool operator==(const WheelRecipe&) const = default;
};

WheelReach cell_reach(const Cell& cell) {
  return reach_of(cell.settings.backend.extensions(), cell.python,
                  {cell.toolkit.vendor, cell.torch});
}

WheelRecipe recipe_of(const Cell& cell, const Config& config) {
  const WheelReach reach = cell_reach(cell);
  WheelRecipe recipe{.tag = reach.python_tag + "-" + reach.abi_tag,
                     .torch = cell.any_torch ? std::nullopt : cell.torch,
                     .toolkit = cell.toolkit,
                     .cpu = cell.cpu,
                     .archs = cell.gpu_archs,
                     .settings = config.describe(cell.name()) + filled_settings(cell)};
  for (const Extension& extension : cell.settings.backend.extensions())
    recipe.options.push_back(extension.options_for({cell.toolkit.vendor, cell.torch}));
  return recipe;
}

// Wheels that differ by torch must keep it in their labels, or two would have one name.
bool serves_every_torch(const Cell& cell, const std::vector<Cell>& cells, const Config& config) {
  const auto without_torch = [&](const Cell& some) {
    WheelRecipe recipe = recipe_of(some, config);
    recipe.torch.reset();
    recipe.tag.clear();
    return recipe;
  };
  const WheelRecipe own = without_torch(cell);
  return cell_reach(cell).any_torch && std::ranges::all_of(cells, [&](const Cell& other) {
           return other.toolkit != cell.toolkit || other.cpu != cell.cpu ||
                  other.torch == cell.torch || without_torch(other) == own;
         });
}

}  // namespace

void collapse_cells(Plan& plan, const Config& config) {
  const auto is_declared = [](const Cell& cell) {
    return cell.settings.backend.declared != nullptr;
  };
  if (!std::ranges::all_of(plan.cells, is_declared)) return;
  for (Cell& cell : plan.cells) {
    cell.any_torch = serves_every_torch(cell, plan.cells, config);
    if (cell.any_torch) cell.label = expand_label(cell.settings.label, cell.toolkit, std::nullopt);
  }
  std::vector<WheelRecipe> recipes;
  std::vector<std::vector<Cell>> groups;
  for (Cell& cell : plan.cells) {
    const WheelRecipe recipe = recipe_of(cell, config);
    const auto index =
        static_cast<std::size_t>(std::ranges::find(recipes, recipe) - recipes.begin());
    if (index == recipes.size()) {
      recipes.push_back(recipe);
      groups.emplace_back();
    }
    groups[index].push_back(std::move(cell));
  }
  plan.cells.clear();
  for (std::size_t i = 0; i < groups.size(); ++i) {
    std::vector<Cell>& group = groups[i];
    const auto oldest = std::ranges::min_element(group, [](const Cell& a, const Cell& b) {
      return a.torch != b.torch ? a.torch < b.torch : a.python < b.python;
    });
    Cell& cell = plan.cells.emplace_back(std::move(*oldest));
    group.erase(oldest);
    cell.also_serves = std::move(group);
    if (cell.also_serves.empty()) continue;
    plan.notes.push_back(format("the {} wheel of {} also serves {}", recipes[i].tag, cell.name(),
                                join(cell.served_names(), ", ")));
  }
}

}  // namespace kw
