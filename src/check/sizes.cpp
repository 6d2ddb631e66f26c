#include "check/sizes.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "check/names.h"
#include "format/elf/elf_debug.h"

namespace kw {
namespace {

void add_size(std::vector<TargetSize>& sizes, const TargetSize& part) {
  auto at = std::ranges::lower_bound(sizes, part.target, target_precedes, &TargetSize::target);
  if (at == sizes.end() || at->target != part.target) at = sizes.insert(at, {part.target});
  at->size += part.size;
  at->compressed_size += part.compressed_size;
}

std::vector<TargetSize> target_sizes(const CheckedBinary& binary) {
  std::vector<const DeviceImage*> images;
  std::uint64_t packed = 0;
  for (const auto* units : {&binary.code.units, &binary.code.relocatable}) {
    for (const DeviceUnit& unit : *units) {
      if (!has_kernels(unit)) continue;
      for (const DeviceImage& image : unit.images) {
        images.push_back(&image);
        packed += image.compressed ? image.size : 0;
      }
    }
  }
  // Deflate gains next to nothing on what is compressed already. The rest shrinks evenly.
  const auto size = static_cast<double>(binary.entry->size);
  const auto stored = static_cast<double>(binary.entry->compressed_size);
  const auto kept = std::min(static_cast<double>(packed), stored);
  const double packed_ratio = kept / std::max(1.0, static_cast<double>(packed));
  const double plain_ratio = (stored - kept) / std::max(1.0, size - static_cast<double>(packed));

  std::vector<TargetSize> sizes;
  for (const DeviceImage* image : images) {
    const double ratio = image->compressed ? packed_ratio : plain_ratio;
    add_size(sizes, {image->target, image->size,
                     static_cast<std::uint64_t>(static_cast<double>(image->size) * ratio)});
  }
  return sizes;
}

LibraryReport describe_library(const CheckedBinary& binary) {
  LibraryReport library{binary.member, binary.entry->size, binary.entry->compressed_size,
                        kernel_targets(binary.code), target_sizes(binary)};
  for (const DeviceUnit& unit : binary.code.units) {
    UnitReport& described =
        library.units.emplace_back(UnitReport{unit_name(unit), has_kernels(unit)});
    for (const DeviceImage& image : unit.images) described.targets.push_back(image.target);
  }
  return library;
}

void note_debug_information(const CheckedBinary& binary, Findings& findings) {
  constexpr std::uint64_t least = 250'000;
  const std::uint64_t size = std::min(debug_size(binary.elf), binary.entry->size);
  if (size < least || size < binary.entry->size / 2) return;
  const std::string message = format("{} of its {} is debug information", format_size(size),
                                     format_size(binary.entry->size));
  findings.push_back(make_finding("debug-info", binary.member, message).caused_by("it is there"));
}

}  // namespace

void measure_sizes(const Contents& contents, WheelReport& report) {
  report.size = contents.wheel->zip().total_size();
  report.compressed_size = contents.wheel->zip().file().size();
  for (const CheckedBinary& binary : contents.binaries) {
    note_debug_information(binary, report.findings);
    report.libraries.push_back(describe_library(binary));
    for (const TargetSize& part : report.libraries.back().sizes) add_size(report.sizes, part);
  }
  std::ranges::stable_sort(report.libraries, std::greater(), &LibraryReport::size);
}

}  // namespace kw
