#include "check/gpu_findings.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "check/names.h"

namespace kw {
namespace {

using Names = std::vector<std::string>;
using ImageKind = DeviceImage::Kind;

void add_once(Names& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

bool is_named_by(const Names& globs, const DeviceUnit& unit) {
  return matches_any(globs, unit_name(unit)) || matches_any(globs, function_name(unit.kernel));
}

Names undeclared_units(const LibraryCoverage& library, const CheckSettings& settings) {
  Names names;
  for (const DeviceUnit* unit : library.short_units) {
    if (is_named_by(settings.short_units, *unit)) continue;
    names.push_back(
        format("{} ({})", unit_name(*unit), join(kernel_targets({.units = {*unit}}), " ")));
  }
  return names;
}

std::string describe_targets(const DeviceCode& code) {
  const Names targets = kernel_targets(code);
  return targets.empty() ? "no kernel was linked" : "it has " + join(targets, ", ");
}

std::string describe_driver(const Coverage& coverage) {
  if (coverage.driver_is_newer) return ", and needs the driver released with its toolkit";
  return coverage.driver == 0 ? "" : format(", and needs driver {} or later", coverage.driver);
}

bool has_image(const DeviceCode& code, const auto& wanted) {
  const auto holds = [&](const DeviceUnit& unit) {
    return std::ranges::any_of(unit.images, wanted);
  };
  return std::ranges::any_of(code.units, holds) || std::ranges::any_of(code.relocatable, holds);
}

// What a library that serves the GPU still lacks of the request.
void compare_with_request(const CheckedBinary& binary, const CheckRequest& request,
                          Severity at_most, Findings& findings) {
  Names differing;
  Names without_ptx;
  for (const GpuArch& arch : request.gpu_archs) {
    if (!library_coverage(binary.code, gpu_for(arch)).coverage.runs()) continue;
    const auto is_exact = [&](const DeviceImage& image) {
      return image.has_kernels && image.target == arch.name();
    };
    const auto is_ptx = [&](const DeviceImage& image) {
      return image.has_kernels && image.kind == ImageKind::ptx && image.capability <= arch.number &&
             (image.suffix == 0 || image.suffix == arch.suffix);
    };
    if ((request.gpu_archs_were_built || arch.suffix != 0) && !has_image(binary.code, is_exact)) {
      differing.push_back(arch.name());
    }
    if (arch.ptx && !has_image(binary.code, is_ptx)) without_ptx.push_back(arch.str());
  }
  const auto message = [&](const Names& archs) {
    return format("{} was asked for, but {}", join(archs, ", "), describe_targets(binary.code));
  };
  if (!differing.empty()) {
    findings.push_back(make_finding("gpu-arch-differs", binary.member, message(differing)));
  }
  if (!without_ptx.empty()) {
    findings.push_back(
        make_finding("gpu-ptx-missing", binary.member, message(without_ptx), at_most));
  }
}

}  // namespace

bool check_readable(const CheckedBinary& binary, Findings& findings) {
  const std::size_t before = findings.size();
  for (const UnreadDeviceCode& unread : binary.code.unread) {
    const std::string message = format("{} cannot be read: {}", unread.section, unread.reason);
    findings.push_back(
        unread.damaged
            ? make_finding("gpu-code-damaged", binary.member, message)
            : make_finding("gpu-code-unknown", binary.member, message).caused_by(unread.reason));
  }
  Names damaged;
  Names foreign;
  for (const DeviceUnit& unit : binary.code.units) {
    for (const DeviceImage& image : unit.images) {
      if (image.damaged) damaged.push_back(format("{} of {}", image.target, unit_name(unit)));
      if (image.kind == ImageKind::other) add_once(foreign, image.target);
    }
  }
  if (!damaged.empty()) {
    findings.push_back(make_finding("gpu-code-damaged", binary.member,
                                    "these cannot be read: " + name_some(damaged)));
  }
  if (!foreign.empty()) {
    findings.push_back(make_finding("gpu-code-unknown", binary.member,
                                    "these are of an unknown kind: " + name_some(foreign)));
  }
  return findings.size() > before;
}

void check_declarations(const Contents& contents, const CheckSettings& settings,
                        Findings& findings) {
  const auto tell_unmatched = [&](const char* key, const Names& globs, const auto& matches) {
    for (const std::string& glob : globs) {
      const auto has_match = [&](const CheckedBinary& binary) { return matches(glob, binary); };
      if (std::ranges::any_of(contents.binaries, has_match)) continue;
      findings.push_back(
          make_finding("setting-unmatched", "", format("{} \"{}\" matches nothing", key, glob)));
    }
  };
  tell_unmatched("short-libraries", settings.short_libraries,
                 [](const std::string& glob, const CheckedBinary& binary) {
                   return matches_glob(glob, binary.member);
                 });
  tell_unmatched("short-units", settings.short_units,
                 [](const std::string& glob, const CheckedBinary& binary) {
                   return std::ranges::any_of(binary.code.units, [&](const DeviceUnit& unit) {
                     return is_named_by({glob}, unit);
                   });
                 });
}

void check_library_gpus(const CheckedBinary& binary, const CheckRequest& request,
                        Findings& findings) {
  const bool asked = !request.gpu_archs.empty();
  const bool declared = matches_any(request.settings.short_libraries, binary.member);
  const Severity at_most =
      asked && request.gpu_archs_are_default ? Severity::note : Severity::error;
  std::vector<Gpu> gpus = asked ? std::vector<Gpu>() : own_gpus(binary.code);
  for (const GpuArch& arch : request.gpu_archs) gpus.push_back(gpu_for(arch));

  // GPUs that fare alike share a finding.
  Names unsupported;
  std::map<std::string, Names> short_units;
  std::map<std::string, Names> jit;
  for (const Gpu& gpu : gpus) {
    if (!is_for_vendor(binary.code, gpu.arch)) continue;
    const LibraryCoverage library = library_coverage(binary.code, gpu);
    const Support support = library.coverage.support;
    const Names units = undeclared_units(library, request.settings);
    if (support == Support::none && asked && !declared) add_once(unsupported, gpu.title());
    if (support == Support::partial && !declared && !units.empty()) {
      add_once(short_units[name_some(units)], gpu.title());
    }
    if (support == Support::jit || !library.jit_units.empty()) {
      add_once(jit[describe_driver(library.coverage)], gpu.title());
    }
  }

  if (!unsupported.empty()) {
    findings.push_back(make_finding("gpu-unsupported", binary.member,
                                    format("nothing in it runs on {}: {}", join(unsupported, ", "),
                                           describe_targets(binary.code)),
                                    at_most));
  }
  for (const auto& [units, titles] : short_units) {
    findings.push_back(make_finding(
        "gpu-unit-short", binary.member,
        format("some translation units do not run on {}: {}", join(titles, ", "), units), at_most));
  }
  for (const auto& [driver, titles] : jit) {
    findings.push_back(make_finding(
        "gpu-jit-only", binary.member,
        format("on {} the driver must compile kernels, which makes the first start slow{}",
               join(titles, ", "), driver),
        at_most));
  }
  if (!declared) compare_with_request(binary, request, at_most, findings);
}

std::vector<Gpu> own_gpus(const DeviceCode& code) {
  std::vector<Gpu> gpus;
  for (const std::string& target : kernel_targets(code)) {
    const auto arch = GpuArch::try_parse(target.substr(0, target.find(':')));
    if (!arch || contains(target, "-generic")) continue;
    const Gpu gpu = gpu_for(*arch);
    if (std::ranges::count(gpus, gpu.arch, &Gpu::arch) == 0) gpus.push_back(gpu);
  }
  return gpus;
}

std::vector<std::string> wheel_targets(const Contents& contents) {
  Names targets;
  for (const CheckedBinary& binary : contents.binaries) {
    for (const std::string& target : kernel_targets(binary.code)) add_once(targets, target);
  }
  std::ranges::sort(targets, target_precedes);
  return targets;
}

}  // namespace kw
