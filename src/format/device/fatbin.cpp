#include "format/device/fatbin.h"

#include <algorithm>

#include "base/text.h"
#include "format/byte_view.h"
#include "format/device/decompress.h"

namespace kw {
namespace {

using namespace std::string_view_literals;
using Kind = DeviceImage::Kind;

constexpr std::uint64_t entry_header_size = 64;
constexpr std::uint64_t suffix_a = 0x100000;
constexpr std::uint64_t suffix_f = 0x200000;
constexpr std::uint16_t machine_cuda = 190;
// Far more than a cubin without kernels takes. Section names come first in one that has them.
constexpr std::size_t payload_start = 64 * 1024;

std::string_view up_to(std::string_view text, std::string_view stops) {
  return text.substr(0, text.find_first_of(stops));
}

// The first name that follows `marker`, but for the kernel that CUB adds to every unit.
std::string_view first_ptx_kernel(std::string_view payload, std::string_view marker) {
  for (auto at = payload.find(marker); at != payload.npos; at = payload.find(marker, at + 1)) {
    const auto name = up_to(payload.substr(at + marker.size()), "\0(\n "sv);
    if (!name.empty() && !contains(name, "11EmptyKernel")) return name;
  }
  return {};
}

// nvcc spells the source in the names of internal symbols: _INTERNAL_1a2b3c4d_7_gemm_cu_5e6f7a8b.
std::string source_name(std::string_view payload) {
  for (const auto marker : {"_INTERNAL_"sv, "_GLOBAL__N__"sv}) {
    const auto at = payload.find(marker);
    if (at == payload.npos) continue;
    const auto rest = payload.substr(std::min(payload.size(), at + marker.size() + 9));
    const auto digits = up_to(rest, "_");
    const auto length = parse_number(digits);
    if (!length || digits.size() == rest.size()) continue;
    std::string name(rest.substr(digits.size() + 1, *length));
    if (name.ends_with("_cu")) return name.replace(name.size() - 3, 1, ".");
  }
  return {};
}

unsigned cuda_release(std::string_view cubin) {
  // Up to ABI 7, e_version is the release. Later cubins have it in a note.
  const ByteView header(cubin);
  if (header.u8(8) <= 7) return header.u32(20) / 10 * 100 + header.u32(20) % 10;
  const auto marker = "Cuda compilation tools, release "sv;
  const auto at = cubin.find(marker);
  if (at == cubin.npos) return 0;
  const auto parts = split(up_to(cubin.substr(at + marker.size(), 8), ","), '.');
  if (parts.size() != 2) return 0;
  return parse_number(parts[0]).value_or(0) * 100 + parse_number(parts[1]).value_or(0);
}

// The note follows the symbols, far beyond the start of a cubin with many kernels. The sections'
// names come first, and CUDA 13 renamed one.
unsigned least_cuda_major(std::string_view cubin) {
  if (contains(cubin, "\0.note.nv.cuinfo\0"sv)) return 13;
  return contains(cubin, "\0.note.nv.cuver\0"sv) ? 12 : 0;
}

bool is_cubin(std::string_view payload) {
  return payload.size() >= 52 && payload.starts_with("\177ELF") &&
         ByteView(payload).u16(18) == machine_cuda;
}

void inspect_payload(std::string_view payload, bool whole, DeviceImage& image, DeviceUnit& unit) {
  const bool cubin = image.kind == Kind::cubin;
  image.damaged = cubin ? !is_cubin(payload) : !contains(payload, ".version");
  if (image.damaged) return;
  const auto kernel = first_ptx_kernel(payload, cubin ? "\0.text."sv : ".entry "sv);
  image.has_kernels = !kernel.empty() || !whole;
  if (cubin) image.cuda_release = cuda_release(payload);
  if (cubin && image.cuda_release == 0) {
    image.cuda_release = least_cuda_major(payload) * 100;
    image.release_is_least = true;
  }
  if (unit.kernel.empty()) unit.kernel = kernel;
  if (unit.source.empty()) unit.source = source_name(payload);
}

DeviceImage describe_entry(const ByteView& header) {
  DeviceImage image;
  const std::uint16_t kind = header.u16(0);
  const std::uint64_t flags = header.u64(0x28);
  image.kind = kind == 1   ? Kind::ptx
               : kind == 2 ? Kind::cubin
               : kind == 8 ? Kind::lto
                           : Kind::other;
  image.capability = header.u32(0x1C);
  image.suffix = flags & suffix_a ? 'a' : flags & suffix_f ? 'f' : '\0';
  image.zstd = (flags & fatbin_zstd_flag) != 0;
  image.compressed = (flags & (fatbin_zstd_flag | fatbin_lz4_flag)) != 0;
  if (image.kind == Kind::ptx) image.ptx_version = header.u16(0x1A) * 100 + header.u16(0x18);

  const std::string prefix = image.kind == Kind::cubin ? "sm"
                             : image.kind == Kind::ptx ? "compute"
                             : image.kind == Kind::lto ? "lto"
                                                       : format("kind{}", kind);
  image.target = format("{}_{}", prefix, image.capability);
  if (image.suffix != 0) image.target += image.suffix;
  return image;
}

}  // namespace

std::optional<std::uint64_t> fatbin_size(std::string_view bytes) {
  if (bytes.size() < fatbin_header_size || !bytes.starts_with(fatbin_magic)) return std::nullopt;
  const std::uint64_t entries = ByteView(bytes).u64(8);
  if (entries >> 48 != 0) return std::nullopt;
  return fatbin_header_size + entries;
}

std::optional<std::uint64_t> read_fatbin_entry(std::string_view bytes, std::uint64_t room,
                                               DeviceUnit& unit) {
  if (bytes.size() < entry_header_size) return std::nullopt;
  const ByteView header(bytes);
  const std::uint64_t header_size = header.u32(4);
  const std::uint64_t payload_size = header.u64(8);
  if (header_size < entry_header_size ||
      header_size > std::min<std::uint64_t>(room, bytes.size()) ||
      payload_size > room - header_size) {
    return std::nullopt;
  }
  DeviceImage image = describe_entry(header);
  image.size = header_size + payload_size;

  if (const std::uint32_t name = header.u32(0x20);
      name >= entry_header_size && name < header_size) {
    const auto path = up_to(bytes.substr(name, header.u32(0x24)), "\0"sv);
    if (!path.empty()) unit.source = path.substr(path.rfind('/') + 1);
  }
  if (image.kind == Kind::cubin || image.kind == Kind::ptx) {
    const auto payload = bytes.substr(header_size, payload_size);
    if (image.compressed) {
      const std::uint64_t size = header.u64(0x38);
      const auto start =
          decompress_start(image.zstd ? Codec::zstd : Codec::lz4_block,
                           payload.substr(0, header.u32(0x10)), std::min(size, payload_start));
      const bool complete = start && start->size() == std::min(size, payload_start);
      inspect_payload(complete ? std::string_view(*start) : "", size <= payload_start, image, unit);
    } else {
      inspect_payload(payload.substr(0, payload_start), payload_size <= payload_start, image, unit);
    }
  }
  unit.images.push_back(std::move(image));
  return header_size + payload_size;
}

}  // namespace kw
