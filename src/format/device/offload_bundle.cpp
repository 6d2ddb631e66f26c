#include "format/device/offload_bundle.h"

#include <algorithm>

#include "base/text.h"
#include "format/byte_view.h"
#include "format/device/decompress.h"

namespace kw {
namespace {

using Kind = DeviceImage::Kind;

constexpr std::uint16_t machine_amd_gpu = 224;
constexpr std::uint64_t largest_size = std::uint64_t{1} << 48;
// The table of entries, and the metadata at the front of the first code object.
constexpr std::size_t bundle_start = 256 * 1024;

DeviceImage describe_id(std::string_view id) {
  DeviceImage image;
  // The triple before the target has three or four parts, depending on the compiler's age.
  if (const auto at = id.find("-gfx"); at != id.npos) {
    image.kind = Kind::code_object;
    image.target = id.substr(at + 1);
    image.features = split(image.target, ':');
    image.processor = image.features.front();
    image.features.erase(image.features.begin());
  } else if (id.ends_with("amdgcnspirv")) {
    image.kind = Kind::spirv;
    image.target = "amdgcnspirv";
  } else {
    image.target = id;
  }
  return image;
}

// The metadata note is MessagePack, and gives each kernel a ".symbol" that ends in ".kd".
std::string_view first_kernel(std::string_view object) {
  const std::string_view key = "\xa7.symbol";
  const auto at = object.find(key);
  if (at == object.npos || object.size() < at + key.size() + 4) return {};
  const auto value = object.substr(at + key.size());
  const auto name = value.substr(value[0] == '\xd9' ? 2 : value[0] == '\xda' ? 3 : 1);
  return name.substr(0, name.find(".kd"));
}

void inspect_object(std::string_view object, DeviceImage& image, DeviceUnit& unit) {
  image.damaged = object.size() < 64 || !object.starts_with("\177ELF") ||
                  ByteView(object).u16(18) != machine_amd_gpu;
  if (image.damaged) return;
  const auto kernel = first_kernel(object);
  // Version 2 code objects, of ABI 0, have their metadata in another form.
  image.has_kernels = !kernel.empty() || object.size() < image.size || object[8] == 0;
  if (unit.kernel.empty()) unit.kernel = kernel;
}

std::optional<OffloadBundle> read_plain(std::string_view bytes) {
  std::uint64_t at = bundle_magic.size() + 8;
  if (bytes.size() < at || !bytes.starts_with(bundle_magic)) return std::nullopt;
  const ByteView table(bytes);
  const std::uint64_t count = table.u64(bundle_magic.size());
  if (count == 0) return std::nullopt;

  DeviceUnit unit{.format = DeviceFormat::offload_bundle};
  std::uint64_t end = 0;
  bool has_kernels = true;
  for (std::uint64_t index = 0; index < count; ++index) {
    if (bytes.size() - at < 24) return std::nullopt;
    const std::uint64_t offset = table.u64(at);
    const std::uint64_t size = table.u64(at + 8);
    const std::uint64_t id_size = table.u64(at + 16);
    at += 24;
    if (offset > largest_size || size > largest_size || id_size == 0 ||
        id_size > bytes.size() - at) {
      return std::nullopt;
    }
    const auto id = bytes.substr(at, id_size);
    at += id_size;
    end = std::max({end, at, offset + size});
    if (id.starts_with("host-")) continue;

    DeviceImage image = describe_id(id);
    image.size = size;
    // The images are of one source, so those that are out of sight are like those before.
    image.has_kernels = has_kernels;
    if (image.kind == Kind::code_object &&
        offset + std::min<std::uint64_t>(size, 64) <= bytes.size()) {
      DeviceImage seen = image;
      inspect_object(bytes.substr(offset, size), seen, unit);
      if (offset + size <= bytes.size() || seen.damaged) image = seen;
      has_kernels = image.has_kernels;
    }
    unit.images.push_back(std::move(image));
  }
  return OffloadBundle{std::move(unit), end};
}

std::optional<OffloadBundle> read_compressed(std::string_view bytes) {
  const auto header = CompressedBundleHeader::read(bytes);
  if (!header) return std::nullopt;
  const auto [codec, header_size, size, plain_size] = *header;

  const std::size_t wanted = std::min(plain_size, bundle_start);
  const auto start = decompress_start(
      codec, bytes.substr(0, size.value_or(bytes.size())).substr(header_size), wanted);
  if (!start || start->size() != wanted) return std::nullopt;
  auto bundle = read_plain(*start);
  if (!bundle || *bundle->size > plain_size) return std::nullopt;
  bundle->size = size;
  if (!size) return bundle;
  // The images are compressed as one, so each is given its share.
  const double ratio = static_cast<double>(*size) / static_cast<double>(plain_size);
  for (DeviceImage& image : bundle->unit.images) {
    image.size = static_cast<std::uint64_t>(static_cast<double>(image.size) * ratio);
    image.compressed = true;
  }
  return bundle;
}

}  // namespace

std::optional<CompressedBundleHeader> CompressedBundleHeader::read(std::string_view bytes) {
  if (bytes.size() < 32) return std::nullopt;
  const ByteView header(bytes);
  const std::uint16_t version = header.u16(4);
  const std::uint16_t method = header.u16(6);
  if (version < 1 || version > 3 || method > 1) return std::nullopt;
  const std::uint64_t header_size = version == 1 ? 20 : version == 2 ? 24 : 32;
  std::optional<std::uint64_t> size;
  if (version > 1) size = version == 2 ? header.u32(8) : header.u64(8);
  const std::uint64_t plain_size = version == 1   ? header.u32(8)
                                   : version == 2 ? header.u32(12)
                                                  : header.u64(16);
  if (size && (*size < header_size || *size > largest_size)) return std::nullopt;
  return CompressedBundleHeader{method == 0 ? Codec::zlib : Codec::zstd, header_size, size,
                                plain_size};
}

std::optional<OffloadBundle> read_offload_bundle(std::string_view bytes) {
  return bytes.starts_with(compressed_bundle_magic) ? read_compressed(bytes) : read_plain(bytes);
}

}  // namespace kw
