#include "check/gpus.h"

#include <algorithm>

#include "base/text.h"
#include "check/gpu_findings.h"
#include "check/stack_claims.h"

namespace kw {
namespace {

// The catalog's GPUs, then those of any other architecture that is asked for or built for.
std::vector<Gpu> gpus_to_judge(const Contents& contents, const std::vector<Gpu>& requested) {
  std::vector<Gpu> gpus = gpu_catalog();
  if (cpu_of_tag(contents.wheel->name().platform_tags.front()) != CpuArch::aarch64)
    std::erase_if(gpus, [](const Gpu& gpu) { return gpu.is_jetson; });
  const auto add = [&](const Gpu& gpu) {
    if (std::ranges::count(gpus, gpu.arch, &Gpu::arch) == 0) gpus.push_back(gpu);
  };
  std::ranges::for_each(requested, add);
  for (const CheckedBinary& binary : contents.binaries)
    std::ranges::for_each(own_gpus(binary.code), add);
  std::ranges::stable_sort(
      gpus, {}, [](const Gpu& gpu) { return std::pair(gpu.arch.family, gpu.arch.number); });
  return gpus;
}

// Of the libraries that are loaded whatever the toolkit is.
std::optional<unsigned> newest_cuda_major(const Contents& contents) {
  std::optional<unsigned> newest;
  for (const CheckedBinary& binary : contents.binaries) {
    if (contents.other_toolkits_of(binary).empty())
      newest = std::max(newest, cuda_major_in(binary));
  }
  return newest;
}

Coverage coverage_with_runtime(const CheckedBinary& binary, const Gpu& gpu,
                               std::optional<unsigned> cuda) {
  Coverage coverage = library_coverage(binary.code, gpu).coverage;
  cuda = std::max(cuda, cuda_major_in(binary));
  if (cuda && coverage.driver != 0) coverage.require(driver_for_cuda(*cuda));
  return coverage;
}

// The library's own, or that of its copy for another toolkit if that one fares better.
Coverage best_coverage(const Contents& contents, const CheckedBinary& binary, const Gpu& gpu,
                       std::optional<unsigned> cuda) {
  Coverage best = coverage_with_runtime(binary, gpu, cuda);
  for (const CheckedBinary* other : contents.other_toolkits_of(binary)) {
    const Coverage coverage = coverage_with_runtime(*other, gpu, cuda);
    if (coverage.runs() &&
        std::tie(coverage.support, coverage.driver) < std::tie(best.support, best.driver))
      best = coverage;
  }
  return best;
}

// A library that falls short is only worth a note where its copy for another toolkit does not.
void check_library(const Contents& contents, const CheckedBinary& binary, CheckRequest request,
                   Findings& findings) {
  request.gpu_archs_are_default |=
      !contents.other_toolkits_of(binary).empty() &&
      std::ranges::all_of(request.gpu_archs, [&](const GpuArch& arch) {
        return !is_for_vendor(binary.code, arch) ||
               best_coverage(contents, binary, gpu_for(arch), {}).support == Support::native;
      });
  check_library_gpus(binary, request, findings);
}

GpuVerdict judge_gpu(const Contents& contents, const Gpu& gpu, std::optional<unsigned> cuda,
                     bool has_damage) {
  GpuVerdict verdict{.gpu = gpu};
  std::vector<Coverage> parts;
  for (const CheckedBinary& binary : contents.binaries) {
    if (!is_for_vendor(binary.code, gpu.arch)) continue;
    if (!library_coverage(binary.code, gpu).coverage.runs())
      verdict.short_libraries.push_back(binary.member);
    parts.push_back(best_coverage(contents, binary, gpu, cuda));
  }
  verdict.vendor_is_served = !parts.empty();
  if (has_damage) parts.push_back({Support::unknown});
  verdict.coverage = combine(parts);
  return verdict;
}

bool is_for_gpu_toolkit(const Contents& contents, const CheckRequest& request) {
  const auto labelled = read_label(contents.wheel->name().version).toolkit;
  if (const auto& toolkit = request.toolkit ? request.toolkit : labelled)
    return toolkit->vendor.is_gpu();
  return std::ranges::any_of(contents.binaries, [](const CheckedBinary& binary) {
    return links_gpu_runtime(binary) || !binary.code.empty();
  });
}

void check_whole_request(const Contents& contents, const CheckRequest& request,
                         WheelReport& report) {
  const Severity at_most = request.gpu_archs_are_default ? Severity::note : Severity::error;
  std::vector<std::string> unserved;
  std::vector<std::string> unknown;
  bool should_be_readable = false;
  for (const GpuVerdict& verdict : report.gpus) {
    if (!verdict.requested) continue;
    if (verdict.coverage.support == Support::unknown) {
      unknown.push_back(verdict.gpu.title());
      should_be_readable |=
          verdict.vendor_is_served && verdict.gpu.arch.family != GpuArch::Family::other;
    } else if (!verdict.vendor_is_served) {
      unserved.push_back(verdict.gpu.title());
    }
  }
  if (!unknown.empty()) {
    report.has_unread_device_code = true;
    report.findings.push_back(
        make_finding("gpu-support-unknown", "",
                     format("it is unknown whether the wheel runs on {}", join(unknown, ", ")),
                     std::max(at_most, should_be_readable ? Severity::error : Severity::warning)));
  }
  if (unserved.empty()) return;
  if (std::ranges::any_of(report.gpus, &GpuVerdict::vendor_is_served)) {
    report.findings.push_back(
        make_finding("gpu-unsupported", "",
                     format("nothing runs on {}: the wheel has only {}", join(unserved, ", "),
                            join(wheel_targets(contents), ", ")),
                     at_most));
  } else {
    report.findings.push_back(make_finding(
        "gpu-code-missing", "", format("no library has kernels for {}", join(unserved, ", ")),
        std::max(at_most,
                 is_for_gpu_toolkit(contents, request) ? Severity::error : Severity::warning)));
  }
}

}  // namespace

std::optional<unsigned> cuda_major_in(const CheckedBinary& binary) {
  std::optional<unsigned> newest = linked_cuda_major(binary);
  for (const DeviceUnit& unit : binary.code.units) {
    for (const DeviceImage& image : unit.images) {
      if (image.cuda_release != 0) newest = std::max(newest.value_or(0), image.cuda_release / 100);
    }
  }
  return newest;
}

void check_gpus(const Contents& contents, const CheckRequest& request, WheelReport& report) {
  // A library that could not be read may hold anything.
  const bool has_damage = std::ranges::any_of(report.findings, [](const Finding& finding) {
    return (finding.code == "elf-damaged" || finding.code == "archive-damaged") &&
           contains(finding.member, ".so");
  });
  std::vector<Gpu> requested = collect(request.gpu_archs, gpu_for);

  bool has_code = false;
  for (const CheckedBinary& binary : contents.binaries) {
    has_code |= !binary.code.empty();
    report.has_unread_device_code |= check_readable(binary, report.findings);
    check_library(contents, binary, request, report.findings);
  }
  std::vector<std::string> loose;
  for (const Member& member : contents.members) {
    if (member.is_device_code) loose.push_back(member.entry->name);
  }
  if (!loose.empty()) {
    report.findings.push_back(make_finding(
        "gpu-code-loose", "", "device code outside libraries is not judged: " + name_some(loose)));
  }
  const CheckSettings& settings = request.settings;
  report.may_have_other_kernels = settings.compiles_at_run_time || !loose.empty() ||
                                  contents.binaries.empty() ||
                                  std::ranges::count(settings.ignore, "gpu-code-missing") != 0;
  if (has_code) check_declarations(contents, settings, report.findings);
  if (!has_code && requested.empty()) return;

  const auto cuda = newest_cuda_major(contents);
  for (const Gpu& gpu : gpus_to_judge(contents, requested)) {
    GpuVerdict verdict = judge_gpu(contents, gpu, cuda, has_damage);
    verdict.requested = std::ranges::count(requested, gpu.arch, &Gpu::arch) != 0;
    if (!verdict.vendor_is_served && !loose.empty()) verdict.coverage = {Support::unknown};
    report.gpus.push_back(std::move(verdict));
  }
  if (settings.compiles_at_run_time &&
      std::ranges::none_of(report.gpus, &GpuVerdict::vendor_is_served)) {
    for (GpuVerdict& verdict : report.gpus) verdict.coverage = {Support::unknown};
    return;
  }
  check_whole_request(contents, request, report);
}

}  // namespace kw
