#include "check/coverage.h"

#include <algorithm>

#include "model/gpu/image_fit.h"

namespace kw {
namespace {

using Family = GpuArch::Family;
using ImageKind = DeviceImage::Kind;

Family family_of(const DeviceUnit& unit) {
  return unit.format == DeviceFormat::fatbin ? Family::nvidia : Family::amd;
}

bool may_serve(const UnreadDeviceCode& unread, const GpuArch& arch) {
  using Unread = UnreadDeviceCode::Kind;
  if (unread.kind == Unread::other)
    return arch.belongs_to(Vendor::with(&VendorFacts::sections, unread.section));
  return arch.family == (unread.kind == Unread::fatbin ? Family::nvidia : Family::amd);
}

// A cubin that the Jetson would run if its release, which is known only in part, were late enough.
bool may_be_shared(const DeviceImage& image, const Gpu& gpu) {
  if (!image.release_is_least || gpu.shared_from / 100 > image.cuda_release / 100) return false;
  DeviceImage later = image;
  later.cuda_release = gpu.shared_from;
  return gpu.shared_from != 0 && image_fits(later, gpu);
}

// Whether nothing here can tell if the image would serve.
bool is_doubtful(const DeviceImage& image, const Gpu& gpu) {
  if (image.kind == ImageKind::other || may_be_shared(image, gpu)) return true;
  if (!image.processor.ends_with("-generic")) return false;
  return gpu.names.empty() ||
         std::ranges::count(gpu_catalog(), image.processor, &Gpu::generic) == 0;
}

Coverage served_by(const DeviceImage& image, const Gpu& gpu, Support support) {
  if (image.damaged) return {Support::unknown};
  // The driver takes the image all the same, and then finds no kernel in it.
  if (!image.has_kernels) return {Support::none};
  if (gpu.arch.family != Family::nvidia) return {support};
  Coverage coverage{support, std::max(gpu.driver, image.zstd ? zstd_driver : 0)};
  if (image.kind == ImageKind::ptx) {
    coverage.require(driver_for_ptx(image.ptx_version));
  } else if (image.cuda_release == 0) {
    coverage.driver_is_newer = true;
  } else {
    const bool is_shared = gpu.shared_from != 0 && image.capability != gpu.arch.number;
    coverage.require(driver_for_cuda(image.cuda_release / 100));
    if (is_shared) coverage.require(driver_for_release(gpu.shared_from));
  }
  return coverage;
}

// The linked cubin of -rdc code never has PTX. The driver links its inputs again instead.
Coverage relink_coverage(const DeviceCode& code, const Gpu& gpu) {
  std::vector<Coverage> inputs;
  inputs.reserve(code.relocatable.size());
  for (const DeviceUnit& unit : code.relocatable) {
    if (has_kernels(unit)) inputs.push_back(unit_coverage(unit, gpu));
  }
  Coverage relinked = combine(inputs);
  if (!relinked.runs()) return {Support::none};
  // Among several units, nothing tells the linked one from those compiled without -rdc.
  if (std::ranges::count_if(code.units, has_kernels) > 1) return {Support::unknown};
  relinked.support = Support::jit;
  return relinked;
}

}  // namespace

void Coverage::require(std::optional<unsigned> branch) {
  driver = std::max(driver, branch.value_or(newest_known_driver() + 1));
  driver_is_newer |= !branch;
}

std::string_view support_name(Support support) {
  constexpr std::string_view names[] = {"native", "jit", "partial", "none", "unknown"};
  return names[static_cast<int>(support)];
}

Coverage combine(const std::vector<Coverage>& parts) {
  const auto any = [&](Support support) {
    return std::ranges::count(parts, support, &Coverage::support) != 0;
  };
  if (any(Support::unknown)) return {Support::unknown};
  Coverage whole;
  for (const Coverage& part : parts) {
    whole.driver = std::max(whole.driver, part.driver);
    whole.driver_is_newer |= part.driver_is_newer;
  }
  const bool some_run = any(Support::native) || any(Support::jit);
  if (any(Support::partial) || (some_run && any(Support::none))) {
    whole.support = Support::partial;
  } else if (some_run) {
    whole.support = any(Support::jit) ? Support::jit : Support::native;
  }
  return whole;
}

bool has_kernels(const DeviceUnit& unit) {
  return std::ranges::any_of(unit.images, &DeviceImage::has_kernels);
}

bool is_for_vendor(const DeviceCode& code, const GpuArch& arch) {
  const auto counts = [&](const DeviceUnit& unit) {
    return family_of(unit) == arch.family && has_kernels(unit);
  };
  return std::ranges::any_of(code.units, counts) || std::ranges::any_of(code.relocatable, counts) ||
         std::ranges::any_of(code.unread,
                             [&](const auto& unread) { return may_serve(unread, arch); });
}

Coverage unit_coverage(const DeviceUnit& unit, const Gpu& gpu) {
  if (family_of(unit) != gpu.arch.family) return {Support::none};
  const DeviceImage* native = nullptr;
  const DeviceImage* portable = nullptr;
  bool doubtful = false;
  for (const DeviceImage& image : unit.images) {
    const bool fits = image.kind == ImageKind::code_object ? image_fits(image, gpu)
                      : image.kind == ImageKind::spirv
                          ? true
                          : (image.kind == ImageKind::cubin || image.kind == ImageKind::ptx) &&
                                image_fits(image, gpu);
    doubtful |= is_doubtful(image, gpu);
    if (!fits) continue;
    const bool is_native = image.kind == ImageKind::cubin || image.kind == ImageKind::code_object;
    const DeviceImage*& best = is_native ? native : portable;
    // The nearest architecture wins, and of two for the same, the one with a suffix.
    if (best == nullptr || std::pair(image.capability, image.suffix != 0) >
                               std::pair(best->capability, best->suffix != 0)) {
      best = &image;
    }
  }
  if (native != nullptr) return served_by(*native, gpu, Support::native);
  if (portable != nullptr) return served_by(*portable, gpu, Support::jit);
  return {doubtful ? Support::unknown : Support::none};
}

LibraryCoverage library_coverage(const DeviceCode& code, const Gpu& gpu) {
  LibraryCoverage library;
  std::vector<Coverage> parts;
  for (const DeviceUnit& unit : code.units) {
    if (family_of(unit) != gpu.arch.family || !has_kernels(unit)) continue;
    Coverage coverage = unit_coverage(unit, gpu);
    if (coverage.support == Support::none) coverage = relink_coverage(code, gpu);
    if (coverage.support == Support::none) library.short_units.push_back(&unit);
    if (coverage.support == Support::jit) library.jit_units.push_back(&unit);
    parts.push_back(coverage);
  }
  // A device link for another architecture than its inputs' leaves an empty cubin.
  if (parts.empty()) parts.push_back(relink_coverage(code, gpu));
  for (const UnreadDeviceCode& unread : code.unread) {
    if (may_serve(unread, gpu.arch)) parts.push_back({Support::unknown});
  }
  library.coverage = combine(parts);
  return library;
}

}  // namespace kw
