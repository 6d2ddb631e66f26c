#include "backend/target.h"

#include <algorithm>
#include <functional>
#include <set>

#include "backend/sources.h"
#include "base/text.h"
#include "model/gpu/toolkit_table.h"
#include "model/plan/cell.h"

namespace kw {
namespace {

// Those that a variable names come first.
std::vector<InstalledToolkit> toolkits_of(const std::vector<Vendor>& vendors, const Host& host,
                                          const std::string& cause) {
  std::vector<InstalledToolkit> found;
  std::set<std::string> variables;
  for (const Vendor vendor : vendors) {
    std::ranges::move(gpu_vendor(vendor).find(host), std::back_inserter(found));
    variables.insert(vendor->roots[0]);
  }
  std::ranges::stable_sort(found, std::greater(), &InstalledToolkit::is_named);
  if (!found.empty()) return found;
  throw Error("no toolkit was found", cause,
              format("set {}; {}=cpu builds without device code", join(variables, " or "),
                     toolkit_variable));
}

std::optional<InstalledToolkit> requested_toolkit(const BackendJob& job) {
  const std::vector<Vendor> named = Vendor::named(job.toolkit);
  if (named == std::vector{Vendor()}) return std::nullopt;
  if (!named.empty())
    return toolkits_of(named, job.host, format("{} was asked for", job.toolkit))[0];
  const Toolkit wanted = Toolkit::parse(job.toolkit);
  return pick_toolkit(wanted, gpu_vendor(wanted.vendor).find(job.host));
}

// Whether the project has anything to compile for that vendor's GPUs.
bool has_work_for(const BackendJob& job, const Circumstances& circumstances) {
  return std::ranges::any_of(
      job.config.settings().backend.extensions(), [&](const Extension& each) {
        if (!each.is_built_for(circumstances.vendor)) return false;
        const auto sources = list_sources(job.project, each, each.options_for(circumstances));
        return !each.is_built_for(Vendor()) ||
               std::ranges::any_of(sources_for(sources, circumstances.vendor), is_device_source);
      });
}

// Keeps the items that pass, unless none does.
void prefer(auto& items, const auto& test) {
  if (std::ranges::any_of(items, test)) std::erase_if(items, std::not_fn(test));
}

std::optional<InstalledToolkit> choose_toolkit(const BackendJob& job, const BuildTarget& target) {
  if (!job.toolkit.empty()) return requested_toolkit(job);
  const std::vector<Toolkit>& listed = job.config.settings().toolkit;
  if (listed == std::vector{Toolkit()}) return std::nullopt;
  std::vector<Vendor> vendors = Vendor::all();
  std::erase_if(vendors, [&](Vendor vendor) {
    return !has_work_for(job, {vendor, target.circumstances().torch});
  });
  if (vendors.empty()) return std::nullopt;
  if (const auto& torch = target.torch) {
    std::erase_if(vendors, [&](Vendor vendor) {
      return (!vendor->torch_plugin.empty() && !target.packages.contains(vendor->torch_plugin)) ||
             !builds_for_torch({vendor, torch->toolkit.major}, torch->toolkit);
    });
    if (vendors.empty()) {
      throw Error("the project's device code cannot be built for this torch",
                  format("torch {} is built for {}", torch->version, torch->toolkit.title()),
                  format("install a torch for your GPU; {}=cpu builds without device code",
                         toolkit_variable));
    }
  }

  std::vector<InstalledToolkit> found =
      toolkits_of(vendors, job.host, "the project has device code");
  prefer(found, std::mem_fn(&InstalledToolkit::is_named));
  prefer(found, [&](const InstalledToolkit& one) {
    return job.host.get(one.toolkit.vendor->arch_variable).has_value();
  });
  prefer(found, [&](const InstalledToolkit& one) {
    return std::ranges::count(listed, one.toolkit.vendor, &Toolkit::vendor) > 0;
  });
  if (found[0].is_named && found[0].toolkit.vendor != found.back().toolkit.vendor) {
    throw Error::usage("the variables name more than one toolkit",
                       format("{} in {}, and {} in {}", found[0].toolkit.title(), found[0].root,
                              found.back().toolkit.title(), found.back().root),
                       format("choose with {}={}, or unset the other's variable", toolkit_variable,
                              found.back().toolkit));
  }
  if (target.torch && !found[0].is_named) {
    prefer(found, [&](const InstalledToolkit& one) {
      return builds_for_torch(one.toolkit, target.torch->toolkit);
    });
  }
  return found[0];
}

void require_fitting_torch(const BuildTarget& target) {
  const Circumstances circumstances = target.circumstances();
  for (const Extension& extension : target.settings.backend.extensions()) {
    if (!extension.is_built_for(circumstances.vendor)) continue;
    if (const auto fault = extension.torch_fault(circumstances.torch))
      throw Error(*fault, {}, format("install such a torch for {}", target.python.executable));
  }
  if (!target.torch || !target.toolkit) return;
  if (builds_for_torch(target.toolkit->toolkit, target.torch->toolkit)) return;
  throw Error(
      format("the toolkit is {}, but torch {} is built for {}", target.toolkit->toolkit.title(),
             target.torch->version, target.torch->toolkit.title()),
      {},
      "use a toolkit of torch's major version; with --no-build-isolation the build takes "
      "the torch that you installed");
}

}  // namespace

Circumstances BuildTarget::circumstances() const {
  return {toolkit ? toolkit->toolkit.vendor : Vendor(),
          torch ? std::optional(torch->version.without_local()) : std::nullopt};
}

BuildTarget find_target(const BackendJob& job) {
  BuildTarget target{.python = probe_interpreter(job.python, job.host)};
  target.packages = list_packages(target.python.import_path);
  if (std::ranges::any_of(job.config.settings().backend.extensions(), &Extension::uses_torch))
    target.torch = find_torch(target.packages);
  target.toolkit = choose_toolkit(job, target);
  const Cell cell{target.python.version, target.circumstances().torch,
                  target.toolkit ? target.toolkit->toolkit : Toolkit(), own_cpu_arch()};
  target.cell = job.host.get(backend_launcher_variable)
                    ? job.host.get("KERNELWHEEL_CELL").value_or(cell.name())
                    : cell.name();
  target.settings = job.config.settings_for(target.cell);
  require_fitting_torch(target);
  return target;
}

std::vector<GpuArch> choose_archs(const BuildTarget& target) {
  const Toolkit& toolkit = target.toolkit->toolkit;
  const ToolkitFacts facts =
      gpu_vendor(toolkit.vendor).facts_of(*target.toolkit, *target.settings.host);
  const std::string hint =
      format("name them in {}, or with -C gpu-arch=LIST", toolkit.vendor->arch_variable);
  const std::vector<GpuArch> asked = target.settings.gpu_archs_of(facts);
  if (asked.empty()) {
    if (facts.default_archs.empty()) {
      throw Error::usage("no GPU architecture is named",
                         format("{} has no default architectures", toolkit.title()), hint);
    }
    tell_builder(format("no GPU architecture is named: using the default for {}, {}",
                        toolkit.title(), join(facts.default_archs, " ")));
    return facts.default_archs;
  }
  std::vector<GpuArch> archs;
  for (const GpuArch& arch : asked) {
    if (facts.compiles_for(arch)) {
      archs.push_back(arch);
    } else if (arch.belongs_to(toolkit.vendor)) {
      const std::string fault = format("{} does not compile for {}", toolkit.title(), arch.name());
      if (target.settings.toolkit.size() < 2) throw Error::usage(fault, {}, hint);
      tell_builder(fault + ", so that is left out");
    }
  }
  if (archs.empty()) {
    throw Error::usage(format("no GPU architecture of {} is named", toolkit.title()),
                       format("gpu-arch is {}", join(asked, " ")), hint);
  }
  tell_builder(format("compiling for {}", join(archs, " ")));
  return archs;
}

}  // namespace kw
