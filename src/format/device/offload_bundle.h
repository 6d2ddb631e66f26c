// Clang's offload bundle, which holds one HIP translation unit's code objects.
//
// Plain: the magic, a u64 count, then for each entry its offset, size and id length (u64 each) and
// its id, such as "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-".
// Compressed: "CCOB", u16 version, u16 method (0 zlib, 1 zstd), the total size (none in version 1,
// u32 in 2, u64 in 3), the plain size (u32; u64 in 3), the first 8 bytes of the plain
// bundle's MD5, then that bundle, compressed.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "format/device/decompress.h"
#include "format/device/device_code.h"

namespace kw {

inline constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view compressed_bundle_magic = "CCOB";
// Of a bundle in its library, and of each code object in it.
inline constexpr std::uint64_t bundle_alignment = 4096;

struct CompressedBundleHeader {
  Codec codec = Codec::zlib;
  std::uint64_t own_size = 0;
  // With the header.
  std::optional<std::uint64_t> size;
  std::uint64_t plain_size = 0;

  static std::optional<CompressedBundleHeader> read(std::string_view bytes);
};

struct OffloadBundle {
  DeviceUnit unit;
  // Version 1 of the compressed form does not say where it ends.
  std::optional<std::uint64_t> size;
};

// The bundle at the start of `bytes`, if a readable one starts there. Only its start need be there.
std::optional<OffloadBundle> read_offload_bundle(std::string_view bytes);

}  // namespace kw
