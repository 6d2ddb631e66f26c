#include "release/slim/savings.h"

#include <algorithm>

#include "base/text.h"
#include "check/gpu_findings.h"
#include "format/deflate/deflate.h"
#include "format/device/fatbin.h"
#include "format/device/repack.h"
#include "format/elf/elf_strip.h"

namespace kw {

namespace {

// Of device code that is compressed for the estimate: a second or two.
constexpr std::uint64_t sample_size = std::uint64_t{16} << 20;

// How many bytes of the archive lie before an offset of the member, between its checkpoints.
double stored_before(const CheckedBinary& binary, std::uint64_t offset) {
  const auto next = std::ranges::upper_bound(binary.index, offset, {}, &Checkpoint::offset);
  const auto point = [](std::uint64_t plain, std::uint64_t stored) {
    return std::pair(static_cast<double>(plain), static_cast<double>(stored));
  };
  const auto from =
      next == binary.index.begin() ? point(0, 0) : point(next[-1].offset, next[-1].bit / 8);
  const auto to = next == binary.index.end()
                      ? point(binary.entry->size, binary.entry->compressed_size)
                      : point(next->offset, next->bit / 8);
  return from.second + ((static_cast<double>(offset) - from.first) * (to.second - from.second) /
                        std::max(1.0, to.first - from.first));
}

struct ImageExtent {
  const CheckedBinary* binary;
  std::uint64_t offset;
  std::uint64_t size;

  double stored() const {
    return stored_before(*binary, offset + size) - stored_before(*binary, offset);
  }
};

void add_saved(const ImageExtent& extent, Saving& saving) {
  saving.installed += extent.size;
  saving.download += static_cast<std::int64_t>(extent.stored());
}

using DeviceSections = std::vector<std::optional<DeviceSection>>;

// With each image, its unit and its place there.
void for_each_image(const Contents& contents, const DeviceSections& sections, const auto& visit) {
  for (std::size_t i = 0; i < sections.size(); ++i) {
    if (!sections[i]) continue;
    for (const DeviceUnit& unit : contents.binaries[i].code.units) {
      std::uint64_t offset = unit.offset + fatbin_header_size;
      for (std::size_t k = 0; k < unit.images.size(); offset += unit.images[k++].size)
        visit(ImageExtent{&contents.binaries[i], offset, unit.images[k].size}, unit, k);
    }
  }
}

Saving of_dropping(const Contents& contents, const DeviceSections& sections,
                   const std::vector<GpuArch>& archs) {
  Saving saving{"--gpu-arch " + join(archs, ",")};
  std::vector<bool> kept;
  for_each_image(contents, sections,
                 [&](const ImageExtent& extent, const DeviceUnit& unit, std::size_t place) {
                   if (place == 0) kept = images_to_keep(unit, archs);
                   if (!kept[place]) add_saved(extent, saving);
                 });
  return saving;
}

Saving of_recompressing(const Contents& contents, const DeviceSections& sections,
                        const SlimOptions& options) {
  std::vector<ImageExtent> images;
  std::uint64_t total = 0;
  for_each_image(contents, sections,
                 [&](const ImageExtent& extent, const DeviceUnit& unit, std::size_t) {
                   if (unit.format != DeviceFormat::fatbin) return;
                   images.push_back(extent);
                   total += extent.size;
                 });
  // The step is odd, so that it does not keep to one architecture.
  const std::size_t step = (total / sample_size) | 1;
  double sampled = 0;
  double installed = 0;
  double download = 0;
  for (std::size_t i = step / 2 % std::max<std::size_t>(images.size(), 1); i < images.size();
       i += step) {
    const ImageExtent& image = images[i];
    const ByteBuffer entry = bytes_of_binary(*contents.wheel, *image.binary)
                                 .open()
                                 ->read_bytes(image.offset, image.size);
    sampled += static_cast<double>(image.size);
    const auto smaller = recompressed_entry(entry, codec_for(*image.binary, options));
    if (!smaller) continue;
    installed += static_cast<double>(image.size - smaller->size());
    download += image.stored() - static_cast<double>(deflate_piece(*smaller).size());
  }
  const double scale = static_cast<double>(total) / std::max(1.0, sampled);
  return {"--recompress", static_cast<std::uint64_t>(installed * scale),
          static_cast<std::int64_t>(download * scale)};
}

Saving of_stripping(const Contents& contents) {
  Saving saving{"--strip"};
  for (const CheckedBinary& binary : contents.binaries) {
    for (std::size_t i = 0; i < binary.elf.sections.size(); ++i) {
      const Elf64_Shdr& header = binary.elf.sections[i].header;
      if (is_strippable(binary.elf, i) && header.sh_size <= binary.entry->size &&
          header.sh_offset <= binary.entry->size)
        add_saved({&binary, header.sh_offset, header.sh_size}, saving);
    }
  }
  return saving;
}

}  // namespace

std::vector<Saving> estimate_savings(const Contents& contents, const DeviceSections& sections,
                                     const SlimOptions& options) {
  const bool is_survey = options.changes_nothing();
  std::vector<Saving> savings;
  std::set<GpuArch> own;
  for (const CheckedBinary& binary : contents.binaries) {
    for (const Gpu& gpu : is_survey ? own_gpus(binary.code) : std::vector<Gpu>())
      own.insert(gpu.arch);
  }
  savings.reserve(own.size());
  for (const GpuArch& arch : own) savings.push_back(of_dropping(contents, sections, {arch}));
  if (!options.gpu_archs.empty())
    savings.push_back(of_dropping(contents, sections, options.gpu_archs));
  if (is_survey || options.recompress)
    savings.push_back(of_recompressing(contents, sections, options));
  if (is_survey || options.strip) savings.push_back(of_stripping(contents));
  return savings;
}

}  // namespace kw
