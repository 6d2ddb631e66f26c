#include "compile/aim/aim.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/gpu/image_fit.h"

namespace kw::cc {
namespace {

using TargetKind = DeviceImage::Kind;
using Targets = std::vector<GpuTarget>;

bool is_machine_code(const GpuTarget& target) {
  return target.image.kind != TargetKind::ptx;
}

bool is_made_for(const GpuTarget& target, const GpuArch& arch) {
  const DeviceImage& image = target.image;
  if (arch.family != GpuArch::Family::nvidia) return image.processor == split(arch.name(), ':')[0];
  return is_machine_code(target) && image.capability == arch.number &&
         (arch.suffix == 0 || image.suffix == arch.suffix);
}

Targets matching(const Targets& targets, const auto& test) {
  Targets found;
  std::ranges::copy_if(targets, std::back_inserter(found), test);
  return found;
}

// A driver takes the newest that fits. Of sm_90 and sm_90a, both stay.
Targets newest_of(const Targets& targets) {
  unsigned newest = 0;
  for (const GpuTarget& target : targets) newest = std::max(newest, target.image.capability);
  return matching(targets, [&](const GpuTarget& one) { return one.image.capability == newest; });
}

Targets needed_by(const GpuArch& arch, const Targets& targets) {
  const Gpu gpu = gpu_for(arch);
  const Targets fitting = matching(targets, [&](const GpuTarget& one) {
    DeviceImage image = one.image;
    // The linker compiles it, for any later GPU.
    if (image.kind == TargetKind::lto) image.kind = TargetKind::ptx;
    return image_fits(image, gpu);
  });
  Targets needed = matching(targets, [&](const GpuTarget& one) { return is_made_for(one, arch); });
  if (needed.empty()) needed = newest_of(matching(fitting, is_machine_code));
  if (needed.empty()) needed = newest_of(fitting);
  if (!arch.ptx) return needed;
  const auto is_portable = [&](const GpuTarget& one) {
    return !is_machine_code(one) && (one.image.suffix == 0 || one.image.suffix == arch.suffix);
  };
  Targets for_later = newest_of(matching(fitting, is_portable));
  if (for_later.empty()) for_later = matching(targets, is_portable);
  needed.insert(needed.end(), for_later.begin(), for_later.end());
  return needed;
}

void add_missing(const std::vector<GpuArch>& archs, bool is_nvcc, Targets& targets) {
  const bool has_lto = std::ranges::any_of(
      targets, [](const GpuTarget& one) { return one.image.kind == TargetKind::lto; });
  for (const GpuArch& arch : archs) {
    std::vector<std::string> options =
        is_nvcc ? arch.options() : std::vector{"--offload-arch=" + arch.name()};
    if (has_lto) options[0] = replace_all(options[0], "code=sm_", "code=lto_");
    for (const GpuTarget& wanted :
         (is_nvcc ? nvcc_targets(options) : clang_targets(options, true)).targets) {
      const bool is_there = std::ranges::any_of(targets, [&](const GpuTarget& one) {
        return is_machine_code(wanted) ? is_made_for(one, arch) : one.option == wanted.option;
      });
      if (!is_there) targets.push_back(wanted);
    }
  }
}

// The file is for other GPUs, and may not compile for these. One target keeps its symbols.
GpuTarget stand_in_for(const Targets& targets, const std::vector<GpuArch>& archs) {
  const GpuTarget& first = targets.front();
  if (first.image.kind != TargetKind::cubin) return first;
  // It spares ptxas, unless it would make the file run on a GPU that it was not meant for.
  const Targets ptx = nvcc_targets({first.ptx_option}).targets;
  const bool would_run = std::ranges::any_of(
      archs, [&](const GpuArch& arch) { return image_fits(ptx.at(0).image, gpu_for(arch)); });
  return would_run ? first : ptx.at(0);
}

// A project may hold another vendor's code too.
bool is_for_family(const GpuTargets& found, GpuArch::Family family) {
  if (found.is_of_nvcc || found.targets.empty())
    return found.is_of_nvcc == (family == GpuArch::Family::nvidia);
  return GpuArch::parse(found.targets.front().image.target).family == family;
}

std::string mismatch_of(const GpuAim& aim, const Targets& given, const Targets& needed) {
  const bool lacks = std::ranges::any_of(aim.archs, [&](const GpuArch& arch) {
    return std::ranges::none_of(needed_by(arch, given), is_machine_code);
  });
  const bool exceeds = aim.mode == GpuArchMode::ask && matching(given, is_machine_code).size() >
                                                           matching(needed, is_machine_code).size();
  if (!lacks && !exceeds) return {};
  const std::string names = join(collect(given, [](auto& one) { return one.image.target; }), " ");
  const char* remedy = aim.mode == GpuArchMode::force ? "it is taken to be for those GPUs alone"
                       : lacks ? "gpu-arch-mode = \"force\" adds the missing targets"
                               : "gpu-arch-mode = \"limit\" drops the others";
  return format("is compiled for {}, but gpu-arch is {}; {}",
                names.empty() ? "the compiler's default" : names, join(aim.archs, " "), remedy);
}

}  // namespace

Aimed aim_at(const GpuAim& aim, GpuTargets found) {
  if (!found.can_change || !is_for_family(found, aim.archs.at(0).family) ||
      (found.takes_any && aim.mode == GpuArchMode::ask))
    return {};
  Targets targets = found.targets;
  const bool is_for_some_gpus = !targets.empty() && std::ranges::all_of(targets, [](auto& one) {
    return one.image.suffix != 0;
  });
  if (found.takes_any || (aim.mode == GpuArchMode::force && !is_for_some_gpus))
    add_missing(aim.archs, found.is_of_nvcc, targets);

  std::set<std::string> options;
  for (const GpuArch& arch : aim.archs) {
    for (const GpuTarget& target : needed_by(arch, targets)) options.insert(target.option);
  }
  Targets kept =
      matching(targets, [&](const GpuTarget& one) { return options.contains(one.option); });
  Aimed aimed{.mismatch = mismatch_of(aim, targets, kept)};
  if (aim.mode == GpuArchMode::ask || targets.empty()) return aimed;
  if (kept.empty()) kept = {found.links ? targets.front() : stand_in_for(targets, aim.archs)};
  std::vector<std::string> arguments = collect(kept, &GpuTarget::option);
  if (!found.takes_any && arguments == collect(found.targets, &GpuTarget::option)) return aimed;
  arguments.insert(arguments.end(), found.other_arguments.begin(), found.other_arguments.end());
  aimed.arguments = std::move(arguments);
  return aimed;
}

}  // namespace kw::cc
