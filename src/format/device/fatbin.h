// NVIDIA's fatbin container, which holds one translation unit's cubins and PTX.
//
// All fields are little-endian. A 16-byte header (magic, version 1, header size, size of the
// entries) is followed by entries, each a header and a payload:
//
//   0x00 u16 kind           0x18 u16, u16 minor and major version
//   0x04 u32 header size    0x1C u32 architecture
//   0x08 u64 payload size   0x20 u32, u32 offset and size of the source's name
//   0x10 u32 without padding, if compressed   0x28 u64 flags   0x38 u64 size once decompressed
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "format/device/device_code.h"

namespace kw {

inline constexpr std::string_view fatbin_magic{"\x50\xed\x55\xba\x01\x00\x10\x00", 8};
inline constexpr std::uint64_t fatbin_header_size = 16;
inline constexpr std::uint64_t fatbin_lz4_flag = 0x2000;
inline constexpr std::uint64_t fatbin_zstd_flag = 0x8000;

// The size, header included, of the container at the start of `bytes`, if one starts there.
std::optional<std::uint64_t> fatbin_size(std::string_view bytes);

// Adds the entry at the start of `bytes` to `unit`, and returns its size; nothing if it is no
// entry that fits in `room`. Only the start of its payload need be in `bytes`.
std::optional<std::uint64_t> read_fatbin_entry(std::string_view bytes, std::uint64_t room,
                                               DeviceUnit& unit);

}  // namespace kw
