#include "model/plan/idle_settings.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/config/cell_selector.h"

namespace kw {
namespace {

// Keys that need something of a cell.
struct Need {
  const char* keys;
  // The keys that decide whether it is met.
  const char* deciding_keys;
  const char* lack;
  bool (*is_met)(const Cell&, const Project&);
};

constexpr Need key_needs[] = {
    {"slurm-*", "executor", "executor is not slurm",
     [](const Cell& cell, const Project&) {
       return cell.settings.cluster.executor == ClusterSettings::Executor::slurm;
     }},
    {"container-* yum-mirror", "container", "no cell that gets it is built in a container",
     [](const Cell& cell, const Project&) { return cell.settings.container.is_wanted(); }},
    {"build-requires test-requires torch-index torch-toolkit", "",
     "nothing is installed with --env",
     [](const Cell& cell, const Project&) { return cell.environment.empty(); }},
    {"torch-* pin-torch", "torch", "no cell that gets it has torch",
     [](const Cell& cell, const Project&) { return cell.torch.has_value(); }},
    {"gpu-arch*", "toolkit", "no cell that gets it has a GPU toolkit",
     [](const Cell& cell, const Project&) { return cell.toolkit.vendor.is_gpu(); }},
    {"toolkit-packages", "toolkit provide", "no cell that gets it can have a provided CUDA",
     [](const Cell& cell, const Project&) {
       return cell.toolkit.vendor.is_cuda() &&
              cell.settings.toolchains.provide != ToolchainSettings::Provide::never;
     }},
    {"include-libraries strip", "repair", "repair is off",
     [](const Cell& cell, const Project&) { return cell.settings.repair; }},
    {"cache-size", "cache", "the compile cache is off",
     [](const Cell& cell, const Project&) { return cell.settings.cache; }},
    {"config-settings", "build-command", "build-command takes the backend's place",
     [](const Cell& cell, const Project&) { return cell.settings.overlay.build_command.empty(); }},
    {"extension packages package-* sdist-* version-file git-sha", "",
     "the project's build-backend is not kernelwheel.backend",
     [](const Cell&, const Project& project) {
       return project.uses_own_backend() || project.own_requirement.has_value();
     }},
};

bool is_decided_by_flag(const Config& config, const Plan& plan, const char* keys) {
  return !plan.cells.front().environment.empty() ||
         std::ranges::any_of(split_list(keys), [&](auto& key) { return config.has_flag(key); });
}

void add_idle_selectors(const Config& config, Plan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.cells.size() + plan.left_out.size());
  for (const Cell& cell : plan.cells) names.push_back(cell.name());
  for (const LeftOut& cell : plan.left_out) names.push_back(cell.cell);
  const bool is_narrowed = is_decided_by_flag(config, plan, "python torch toolkit cpu-arch");
  for (const Value& selector : config.selectors()) {
    if (std::ranges::any_of(names, [&](auto& name) { return selects(selector.text, name); }))
      continue;
    (is_narrowed ? plan.notes : plan.warnings)
        .push_back(format("{}: the override's select \"{}\" matches no cell; one is named {}",
                          selector.origin, selector.text, names.front()));
  }
}

void add_unmet_needs(const Config& config, const Project& project, Plan& plan) {
  // By the key and its origin: what the cells lack, or nullptr once one lacks nothing.
  std::map<std::pair<std::string, std::string>, const Need*> unmet;
  for (const Cell& cell : plan.cells) {
    for (const Value& value : config.values_for(cell.name())) {
      // A variable may be set for other programs.
      if (!contains(value.origin, ":") && !value.origin.starts_with("--")) continue;
      const Need* need = std::ranges::find_if(key_needs, [&](const Need& each) {
        return !each.is_met(cell, project) && matches_any(split_list(each.keys), value.key);
      });
      const Need*& known = unmet.try_emplace({value.key, value.origin}, need).first->second;
      if (need == std::end(key_needs)) known = nullptr;
    }
  }
  for (const auto& [place, need] : unmet) {
    if (need == nullptr) continue;
    const auto& [key, origin] = place;
    const bool is_excused =
        !origin.starts_with("--") && is_decided_by_flag(config, plan, need->deciding_keys);
    (is_excused ? plan.notes : plan.warnings)
        .push_back(format("{}: `{}` has no effect: {}", origin, key, need->lack));
  }
}

}  // namespace

void add_idle_settings(const Config& config, const Project& project, Plan& plan) {
  plan.warnings = config.near_misses();
  add_idle_selectors(config, plan);
  add_unmet_needs(config, project, plan);
}

}  // namespace kw
