#include "release/slim/slim_library.h"

#include <fcntl.h>

#include <algorithm>

#include "base/parallel.h"
#include "check/coverage.h"
#include "check/gpus.h"
#include "check/stack_claims.h"
#include "format/device/fatbin.h"
#include "format/device/repack.h"
#include "format/elf/elf_cut.h"
#include "format/elf/elf_patch.h"
#include "format/elf/elf_strip.h"
#include "model/gpu/image_fit.h"

namespace kw {

namespace {

using ImageKind = DeviceImage::Kind;

// Each holds an image, and the compressor's tables.
constexpr unsigned most_compressors = 8;

void keep_for(const DeviceUnit& unit, const GpuArch& arch, std::vector<bool>& kept) {
  const Gpu gpu = gpu_for(arch);
  const auto family =
      unit.format == DeviceFormat::fatbin ? GpuArch::Family::nvidia : GpuArch::Family::amd;
  if (arch.family != family) return;
  // Where it is unknown what the driver would take, it must still find all of it.
  if (unit_coverage(unit, gpu).support == Support::unknown) return kept.assign(kept.size(), true);
  const auto keep_nearest = [&](ImageKind kind) {
    const auto fits = [&](const DeviceImage& image) {
      return image.kind == kind && (kind == ImageKind::spirv || image_fits(image, gpu));
    };
    std::optional<unsigned> nearest;
    for (const DeviceImage& image : unit.images) {
      if (fits(image)) nearest = std::max(nearest.value_or(0), image.capability);
    }
    for (std::size_t i = 0; i < kept.size(); ++i)
      kept[i] = kept[i] || (fits(unit.images[i]) && unit.images[i].capability == nearest);
    return nearest.has_value();
  };
  const bool is_nvidia = family == GpuArch::Family::nvidia;
  if (!keep_nearest(is_nvidia ? ImageKind::cubin : ImageKind::code_object) || arch.ptx)
    keep_nearest(is_nvidia ? ImageKind::ptx : ImageKind::spirv);
}

Splice slim_container(const Splice& file, const DeviceSection::Container& container,
                      const SlimOptions& options, std::optional<Codec> codec, Spill& spill) {
  const DeviceUnit& unit = *container.unit;
  const std::vector<bool> kept = images_to_keep(unit, options.gpu_archs);
  Splice result;
  if (unit.format == DeviceFormat::offload_bundle) {
    result.append(file, unit.offset, container.size);
    if (std::ranges::count(kept, false) == 0) return result;
    if (!unit.images.front().compressed) return bundle_with(result, kept);
    const auto smaller = compressed_bundle_with(result.open()->read_bytes(0, result.size()), kept);
    return smaller ? spill.add(*smaller) : result;
  }
  const auto source = file.open();
  std::uint64_t offset = unit.offset + fatbin_header_size;
  for (std::size_t i = 0; i < kept.size(); offset += unit.images[i++].size) {
    if (!kept[i]) continue;
    const std::uint64_t size = unit.images[i].size;
    if (const auto smaller =
            codec ? recompressed_entry(source->read_bytes(offset, size), *codec) : std::nullopt) {
      result.append(spill.add(*smaller));
    } else {
      result.append(file, offset, size);
    }
  }
  return fatbin_of(result);
}

// Nothing if no container shrank. Those that may not move are followed by zeros.
std::optional<Splice> lay_out(const DeviceSection& section, const std::vector<Splice>& containers,
                              ElfChanges& changes) {
  Splice contents;
  std::uint64_t saved = 0;
  for (std::size_t i = 0; i < containers.size(); ++i) {
    const DeviceSection::Container& old = section.containers[i];
    saved += old.size - containers[i].size();
    const std::uint64_t offset = old.address - section.address;
    contents.pad_to(section.why_fixed.empty()
                        ? std::min(offset, align_up(contents.size(), section.alignment))
                        : offset);
    if (contents.size() != offset)
      changes.moved_addresses[old.address] = section.address + contents.size();
    contents.append(containers[i]);
  }
  return saved == 0 ? std::nullopt : std::optional(contents);
}

}  // namespace

Spill::Spill(const fs::path& path) : file_(File::open(path, O_RDWR | O_CREAT | O_EXCL)) {}

Splice Spill::add(Bytes bytes) {
  const std::uint64_t offset = size_.fetch_add(bytes.size());
  file_.write_at(offset, text_of(bytes));
  Splice added;
  added.append(
      {[path = file_.path()] { return std::make_unique<FileSource>(path); }, offset + bytes.size()},
      offset, bytes.size());
  return added;
}

std::vector<bool> images_to_keep(const DeviceUnit& unit, const std::vector<GpuArch>& gpu_archs) {
  std::vector<bool> kept(unit.images.size(), gpu_archs.empty());
  for (const GpuArch& arch : gpu_archs) keep_for(unit, arch, kept);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (unit.images[i].kind == ImageKind::lto || unit.images[i].kind == ImageKind::other)
      kept[i] = true;
  }
  if (!kept.empty() && std::ranges::count(kept, true) == 0)
    kept[std::ranges::min_element(unit.images, {}, &DeviceImage::size) - unit.images.begin()] =
        true;
  return kept;
}

Codec codec_for(const CheckedBinary& binary, const SlimOptions& options) {
  for (const DeviceUnit& unit : binary.code.units) {
    if (std::ranges::any_of(unit.images, &DeviceImage::zstd)) return Codec::zstd;
  }
  const auto major = cuda_major_in(binary);
  const unsigned oldest = major ? driver_for_cuda(*major).value_or(newest_known_driver()) : 0;
  return std::max(oldest, options.driver) >= zstd_driver ? Codec::zstd : Codec::lz4_block;
}

std::optional<Splice> slim_library(const Wheel& wheel, const CheckedBinary& binary,
                                   const std::optional<DeviceSection>& section,
                                   const SlimOptions& options, Spill& spill, unsigned threads) {
  const Splice original = bytes_of_binary(wheel, binary);
  ElfChanges changes{.strip = options.strip && has_strippable_sections(binary.elf)};
  std::optional<Splice> device_code;
  if (section) {
    const auto codec =
        options.recompress ? std::optional(codec_for(binary, options)) : std::nullopt;
    std::vector<Splice> containers(section->containers.size());
    parallel_for(containers.size(), std::min(threads, most_compressors), [&](std::size_t i) {
      containers[i] = slim_container(original, section->containers[i], options, codec, spill);
    });
    device_code = lay_out(*section, containers, changes);
  }
  // A new segment takes up to two pages itself.
  constexpr std::uint64_t least_cut = 0x30000;
  changes.spare_segment =
      device_code && !binary.is_program() && section->size - device_code->size() >= least_cut;
  if (changes.empty() && !device_code) return std::nullopt;
  Splice patched = original.edited(patch_elf(*original.open(), binary.elf, changes));
  if (changes.strip && !binary.is_program()) patched = without_gaps(patched);
  return device_code ? replace_section(patched, section->name, *device_code) : patched;
}

}  // namespace kw
