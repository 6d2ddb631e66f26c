#include "model/plan/matrix.h"

#include <algorithm>

#include "base/text.h"
#include "model/config/extension.h"
#include "model/gpu/toolkit_table.h"
#include "model/gpu/torch_table.h"

namespace kw {
namespace {

constexpr std::size_t most_cells = 5000;

bool uses_torch(const Project& project, const Settings& settings) {
  return project.uses_torch ||
         std::ranges::any_of(settings.backend.extensions(), &Extension::uses_torch);
}

std::vector<Toolkit> toolkits_of(const Settings& settings, const HostFacts& host,
                                 std::vector<std::string>& notes) {
  if (!settings.toolkit.empty()) return settings.toolkit;
  if (!host.toolkit) {
    throw Error::usage(
        "no toolkit is named, and none is installed",
        format("there is no {} on PATH, in its usual folder or in one that a variable names",
               join(Vendor::each(&VendorFacts::compiler), " or ")),
        "install CUDA or set CUDA_HOME; --toolkit cpu builds without one");
  }
  notes.push_back(format("no toolkit is named: using the installed {}", host.toolkit->title()));
  return {*host.toolkit};
}

std::vector<PythonVersion> pythons_of(const Settings& settings, const HostFacts& host,
                                      std::vector<std::string>& notes) {
  if (!settings.python.empty()) return settings.python;
  if (!host.python)
    throw Error::usage("no Python is named, and there is no python3 on PATH", {},
                       "use --python 3.12");
  notes.push_back(format("no Python is named: using {}, the version of python3", *host.python));
  return {*host.python};
}

// The newest torch that serves the toolkit, the Pythons and the project; PyPI's builds first.
Version default_torch(const Toolkit& toolkit, const std::vector<PythonVersion>& pythons,
                      const Project& project) {
  const auto suits = [&](const TorchRelease& release) {
    return std::ranges::all_of(pythons,
                               [&](const auto& python) {
                                 return std::ranges::count(release.pythons, python) > 0;
                               }) &&
           project.requirement_against(release.version) == nullptr;
  };
  const auto fits = [&](const TorchRelease& release) {
    return release.indexes.contains(toolkit) && suits(release);
  };
  const auto& releases = torch_releases();
  auto found = std::find_if(releases.rbegin(), releases.rend(), [&](const TorchRelease& release) {
    return fits(release) && release.on_pypi.at(own_cpu_arch()) == toolkit;
  });
  if (found == releases.rend()) found = std::find_if(releases.rbegin(), releases.rend(), fits);
  // A toolkit that is newer than any of torch's serves the builds of its major version.
  if (found == releases.rend() && toolkit.vendor.is_cuda()) {
    found = std::find_if(releases.rbegin(), releases.rend(), [&](const TorchRelease& release) {
      const Toolkit& served = release.on_pypi.at(own_cpu_arch());
      return served.same_major(toolkit) && served < toolkit && suits(release);
    });
  }
  if (found != releases.rend()) return found->version;
  throw Error::usage(
      "the project uses torch, but no version is named",
      format("no known torch suits it, {} and Python {}", toolkit.title(), join(pythons, ", ")),
      "use --torch VERSION, or --torch none");
}

std::vector<Cell> span_axes(const Settings& settings, const Project& project, const HostFacts& host,
                            std::vector<std::string>& notes) {
  const auto pythons = pythons_of(settings, host, notes);
  const auto cpus = settings.cpu_arch.empty() ? std::vector{own_cpu_arch()} : settings.cpu_arch;
  std::vector<Cell> cells;
  for (const Toolkit& toolkit : toolkits_of(settings, host, notes)) {
    std::vector<std::optional<Version>> torches;
    if (settings.torch) {
      torches.assign(settings.torch->begin(), settings.torch->end());
    } else if (uses_torch(project, settings)) {
      const Toolkit asked = settings.torch_toolkit.value_or(toolkit);
      const Toolkit built_with = asked.same_major(toolkit) ? asked : toolkit;
      torches = {default_torch(built_with, pythons, project)};
      notes.push_back(format("no torch is named: using {} for {}", *torches[0], toolkit.title()));
    }
    if (torches.empty()) torches.emplace_back();
    if (cells.size() + (torches.size() * cpus.size() * pythons.size()) > most_cells) {
      throw Error::usage(format("the matrix has more than {} cells", most_cells),
                         "that is the limit, before any is left out",
                         "name fewer Pythons, torch versions or toolkits in each run");
    }
    for (const auto& torch : torches) {
      for (const CpuArch cpu : cpus) {
        for (const PythonVersion& python : pythons) cells.push_back({python, torch, toolkit, cpu});
      }
    }
  }
  return cells;
}

// An environment replaces the config's Python, torch and CPU axes, but must agree with flags.
Cell cell_of(const GivenEnvironment& given, const Config& config, const Project& project) {
  const Settings& settings = config.settings();
  const bool wants_torch =
      settings.torch ? !settings.torch->empty() : uses_torch(project, settings);
  const auto refuse = [&](const std::string& cause, const std::string& hint) {
    return Error::usage(format("--env {} cannot be used", given.interpreter), cause, hint);
  };
  if (wants_torch && !given.torch)
    throw refuse("it has no torch", "install torch there, or use --torch none");
  if (config.has_flag("python") && std::ranges::count(settings.python, given.python) == 0) {
    throw refuse(format("it is Python {}, which --python does not name", given.python),
                 "leave --python out");
  }
  if (wants_torch && config.has_flag("torch") &&
      std::ranges::count(*settings.torch, *given.torch) == 0) {
    throw refuse(format("it has torch {}, which --torch does not name", *given.torch),
                 "leave --torch out");
  }
  if (config.has_flag("cpu-arch") && settings.cpu_arch != std::vector{own_cpu_arch()}) {
    throw refuse(format("it runs on {} only", cpu_arch_name(own_cpu_arch())),
                 "leave --cpu-arch out");
  }
  return {.python = given.python,
          .torch = wants_torch ? given.torch : std::nullopt,
          .cpu = own_cpu_arch(),
          .environment = given.interpreter};
}

// Those of the named toolkits that an environment's torch can be used with.
std::vector<Toolkit> toolkits_for(const GivenEnvironment& given,
                                  const std::vector<Toolkit>& named) {
  const Toolkit& built_with = given.torch_toolkit;
  if (std::ranges::count(named, built_with) > 0) return {built_with};
  std::vector<Toolkit> usable = named;
  std::erase_if(usable,
                [&](const Toolkit& toolkit) { return !builds_for_torch(toolkit, built_with); });
  if (!usable.empty()) return usable;
  throw Error::usage(
      format("--env {} cannot be used with {}", given.interpreter, named[0].title()),
      format("its torch {} is built for {}", *given.torch, built_with.title()),
      format("use --toolkit {}, or install a torch built for {}", built_with, named[0].title()));
}

}  // namespace

std::vector<Cell> span_matrix(const Config& config, const Project& project, const HostFacts& host,
                              std::vector<std::string>& notes) {
  if (host.environments.empty()) return span_axes(config.settings(), project, host, notes);
  const std::vector<Toolkit> named = toolkits_of(config.settings(), host, notes);
  std::vector<Cell> cells;
  for (const GivenEnvironment& given : host.environments) {
    Cell cell = cell_of(given, config, project);
    for (const Toolkit& toolkit : cell.torch ? toolkits_for(given, named) : named) {
      cell.toolkit = toolkit;
      if (const auto twin = std::ranges::find(cells, cell.name(), &Cell::name);
          twin != cells.end()) {
        throw Error::usage(format("two environments give the cell {}", cell.name()),
                           format("{} and {} are alike", twin->environment, given.interpreter),
                           "pass only one of them");
      }
      cells.push_back(cell);
    }
  }
  return cells;
}

}  // namespace kw
