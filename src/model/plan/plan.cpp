#include "model/plan/plan.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/config/cell_selector.h"
#include "model/config/extension.h"
#include "model/gpu/label.h"
#include "model/gpu/toolkit_table.h"
#include "model/gpu/torch_table.h"
#include "model/plan/idle_settings.h"
#include "model/plan/placeholders.h"
#include "model/plan/shared_wheels.h"
#include "model/plan/torch_choice.h"
#include "model/python/policy.h"

namespace kw {
namespace {

void note_once(Plan& plan, const std::string& note) {
  if (std::ranges::count(plan.notes, note) == 0) plan.notes.push_back(note);
}

ToolkitFacts facts_of(const Cell& cell, const HostFacts& host, Plan& plan) {
  if (const ToolkitFacts* facts = find_toolkit_facts(cell.toolkit)) return *facts;
  if (!cell.toolkit.vendor.is_gpu()) return {cell.toolkit};
  if (const auto told = host.ask_toolkit ? host.ask_toolkit(cell) : std::nullopt) {
    note_once(
        plan,
        format("{} is not in kernelwheel's tables, so the installed one {}", cell.toolkit.title(),
               told->archs.empty() ? "is trusted with any architecture of its vendor"
                                   : "was asked: it compiles for " + join(told->archs, " ")));
    return *told;
  }
  if (cell.settings.allow_unknown_toolkit) return {cell.toolkit};
  std::vector<std::string> known;
  for (const ToolkitFacts& facts : known_toolkits()) {
    if (facts.toolkit.vendor == cell.toolkit.vendor) known.push_back(facts.toolkit.version());
  }
  throw cannot_build(cell,
                     format("{} is neither installed nor in kernelwheel's tables, which know {}",
                            cell.toolkit.title(), join(known, ", ")),
                     "if it exists, install it, or set allow-unknown-toolkit and gpu-arch");
}

void require_known_platform(const Cell& cell) {
  auto tag = PlatformTag::try_parse(cell.settings.platform.value_or(""));
  if (!tag) return;
  if (tag->cpu.value_or(cell.cpu) != cell.cpu) {
    throw cannot_build(cell, format("the platform {} is for another CPU", *tag),
                       "leave the CPU out of the platform");
  }
  tag->cpu = cell.cpu;
  if (policy_within(*tag) == nullptr) {
    throw cannot_build(cell, format("there is no platform policy for {}", *tag),
                       "use a newer platform, such as manylinux_2_28");
  }
}

std::optional<Obstacle> project_obstacle(const Cell& cell, const Project& project) {
  if (!cell.python.is_allowed_by(project.requires_python)) {
    return Obstacle{format("the project requires Python {}", project.requires_python),
                    "use such a Python"};
  }
  if (const Requirement* against = cell.torch && cell.environment.empty()
                                       ? project.requirement_against(*cell.torch)
                                       : nullptr) {
    const bool is_for_build =
        std::ranges::count(project.build_requires, against->str(), &Requirement::str) > 0;
    return Obstacle{format("the project{} requires {}, but the cell has torch {}",
                           is_for_build ? "'s build" : "", *against, *cell.torch),
                    "use such a torch"};
  }
  for (const Extension& extension : cell.settings.backend.extensions()) {
    if (!extension.is_built_for(cell.toolkit.vendor)) continue;
    if (const auto fault = extension.torch_fault(cell.torch))
      return Obstacle{*fault, "use --torch with such a version"};
  }
  return std::nullopt;
}

// Gives each cell the architectures that its toolkit compiles for.
void choose_gpu_archs(Plan& plan, const HostFacts& host) {
  std::set<std::string> built;
  std::vector<std::pair<const Cell*, GpuArch>> dropped;
  const auto refusal = [&](const Cell& cell, const GpuArch& arch) {
    const std::vector<GpuArch> archs = facts_of(cell, host, plan).archs;
    return cannot_build(cell,
                        format("{} does not compile for {}", cell.toolkit.title(), arch.name()),
                        archs.empty() ? "name an architecture of that vendor in gpu-arch"
                                      : format("set gpu-arch to some of {}", join(archs, " ")));
  };
  for (Cell& cell : plan.cells) {
    if (!cell.toolkit.vendor.is_gpu()) continue;
    const ToolkitFacts facts = facts_of(cell, host, plan);
    const std::vector<GpuArch> asked = cell.settings.gpu_archs_of(facts);
    if (asked.empty()) {
      if (facts.default_archs.empty()) {
        throw cannot_build(cell, format("{} has no default architectures", cell.toolkit.title()),
                           "name them with --gpu-arch");
      }
      cell.gpu_archs = facts.default_archs;
      cell.gpu_archs_are_default = true;
      note_once(plan, format("no GPU architecture is named: using the default for {}, {}",
                             cell.toolkit.title(), join(cell.gpu_archs, " ")));
    }
    for (const GpuArch& arch : asked) {
      if (facts.compiles_for(arch)) {
        cell.gpu_archs.push_back(arch);
        built.insert(arch.name());
      } else {
        dropped.emplace_back(&cell, arch);
      }
    }
    if (cell.gpu_archs.empty()) throw refusal(cell, asked[0]);
  }
  for (const auto& [cell, arch] : dropped) {
    if (!built.contains(arch.name())) throw refusal(*cell, arch);
    note_once(plan, format("{} is left out of the {} cells: that toolkit does not compile for it",
                           arch.name(), cell->toolkit.title()));
  }
}

// Not an error, since a project that passes its own -gencode never has torch read the list.
void add_archs_unknown_to_torch(Plan& plan) {
  std::set<std::string> warnings;
  for (const Cell& cell : plan.cells) {
    const TorchRelease* release =
        cell.uses_cpp_extension ? find_torch_release(*cell.torch) : nullptr;
    for (const GpuArch& arch : cell.gpu_archs) {
      if (release == nullptr || !cell.toolkit.vendor.is_cuda() || release->knows(arch)) continue;
      warnings.insert(
          format("torch {} refuses {} in TORCH_CUDA_ARCH_LIST, so the build fails unless the "
                 "project passes its own -gencode",
                 *cell.torch, arch));
    }
  }
  std::ranges::copy(warnings, std::back_inserter(plan.warnings));
}

// Whether each of a cell's axis values is built in some other cell.
bool is_covered(const Cell& cell, const std::vector<Cell>& cells) {
  const auto has = [&](auto axis) { return std::ranges::count(cells, cell.*axis, axis) > 0; };
  return has(&Cell::python) && has(&Cell::torch) && has(&Cell::toolkit) && has(&Cell::cpu);
}

// By the whole matrix, so that a wheel is the same whichever part of that is built.
void mark_torch_sharing(std::vector<Cell>& cells) {
  std::map<std::pair<Toolkit, CpuArch>, std::set<Version>> torches;
  for (const Cell& cell : cells) {
    if (cell.torch) torches[{cell.toolkit, cell.cpu}].insert(*cell.torch);
  }
  for (Cell& cell : cells)
    cell.shares_torch = cell.torch && cell.settings.toolchains.share_across_torch &&
                        torches[{cell.toolkit, cell.cpu}].size() > 1;
}

// `release` takes two wheels of one name only if they are of different variants.
void add_label_clashes(Plan& plan, const Project& project) {
  std::map<std::tuple<std::string, PythonVersion, CpuArch>, std::vector<const Cell*>> alike;
  for (const Cell& cell : plan.cells) alike[{cell.label, cell.python, cell.cpu}].push_back(&cell);
  std::set<std::string> told;
  for (const auto& [name, cells] : alike) {
    std::map<std::string, const Cell*> by_variant;
    for (const Cell* cell : cells) {
      const auto [first, is_new] = by_variant.emplace(cell->variant(), cell);
      if (is_new || !told.insert(cell->variant()).second) continue;
      plan.warnings.push_back(format(
          "{} and {} would give wheels of one name, which cannot both be released; build one patch "
          "release of torch {}, or give the other a label in an override",
          first->second->name(), cell->name(), cell->torch.value_or(Version()).series()));
    }
    if (by_variant.size() > 1 && !project.uses_own_backend() &&
        told.insert("+" + cells[0]->label).second) {
      plan.notes.push_back(format("{} and {} have one label, so their wheels may have one name",
                                  cells.front()->name(), cells.back()->name()));
    }
  }
}

void keep_only(Plan& plan, const std::vector<std::string>& only) {
  std::vector<std::string> names = collect(plan.cells, &Cell::name);
  for (const Cell& cell : plan.cells)
    std::ranges::move(cell.served_names(), std::back_inserter(names));
  std::set<std::string> chosen;
  for (const std::string& glob : only) {
    const auto matches = [&](const std::string& name) { return selects(glob, name); };
    std::ranges::copy_if(names, std::inserter(chosen, chosen.end()), matches);
    if (std::ranges::any_of(names, matches)) continue;
    const auto left_out = std::ranges::find_if(plan.left_out, matches, &LeftOut::cell);
    const auto nearest = nearest_spelling(glob, names);
    throw Error::usage(
        format("--only {} matches no cell of the plan", glob),
        left_out == plan.left_out.end() ? "" : left_out->reason,
        nearest ? format("did you mean {}?", *nearest) : "`kernelwheel plan` lists the cells");
  }
  const auto is_chosen = [&](const Cell& cell) { return chosen.contains(cell.name()); };
  std::erase_if(plan.cells, [&](const Cell& cell) {
    return !is_chosen(cell) && std::ranges::none_of(cell.also_serves, is_chosen);
  });
  plan.left_out.clear();
}

}  // namespace

std::string torch_index_of(Cell cell, const HostFacts& host) {
  std::vector<std::string> notes;
  choose_torch_index(cell, host, notes);
  return cell.torch_index;
}

Plan make_plan(const Config& config, const Project& project, const HostFacts& host,
               const std::vector<std::string>& only) {
  Plan plan;
  std::vector<std::pair<Cell, Obstacle>> impossible;
  for (Cell& cell : span_matrix(config, project, host, plan.notes)) {
    cell.settings = config.settings_for(cell.name());
    if (cell.settings.skip) {
      plan.left_out.push_back({cell.name(), "an override skips it"});
      continue;
    }
    facts_of(cell, host, plan);  // Refuses a toolkit of which nothing is known.
    require_known_platform(cell);
    for (const auto* texts : {&cell.settings.build_requires, &cell.settings.test_requires,
                              &cell.settings.torch_overrides, &cell.settings.wheel.add_requires})
      fill_in_requirements(*texts, cell);  // Refuses those that do not suit the cell.
    cell.uses_cpp_extension = cell.torch && contains(project.scripts, "cpp_extension");
    std::vector<std::string> notes;
    auto obstacle = choose_torch_index(cell, host, notes);
    for (const std::string& note : notes) note_once(plan, note);
    if (!obstacle) obstacle = project_obstacle(cell, project);
    if (obstacle) {
      plan.left_out.push_back({cell.name(), obstacle->cause});
      impossible.emplace_back(cell, *obstacle);
      continue;
    }
    cell.label = expand_label(cell.settings.label, cell.toolkit, cell.torch);
    plan.cells.push_back(std::move(cell));
  }
  for (const auto& [cell, obstacle] : impossible) {
    if (is_covered(cell, plan.cells)) continue;
    throw cannot_build(cell, obstacle.cause,
                       obstacle.hint + ", or leave this cell out with an override");
  }
  if (plan.cells.empty())
    throw Error::usage("there is no cell to build", "overrides skip them all",
                       "narrow their `select`");
  choose_gpu_archs(plan, host);
  add_idle_settings(config, project, plan);
  add_archs_unknown_to_torch(plan);
  if (project.uses_own_backend()) collapse_cells(plan, config);
  mark_torch_sharing(plan.cells);
  if (!only.empty()) keep_only(plan, only);
  add_label_clashes(plan, project);
  return plan;
}

}  // namespace kw
