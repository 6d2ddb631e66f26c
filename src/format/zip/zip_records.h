// The records of a ZIP file, as they lie on disk (PKWARE's APPNOTE.TXT, section 4).
#pragma once

#include <bit>
#include <cstdint>
#include <functional>

#include "format/byte_source.h"

namespace kw::zip {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint16_t method_store = 0;
inline constexpr std::uint16_t method_deflate = 8;

inline constexpr std::uint16_t flag_encrypted = 1U << 0;
inline constexpr std::uint16_t flag_data_descriptor = 1U << 3;
inline constexpr std::uint16_t flag_utf8 = 1U << 11;

// A field with this value has its real one in a ZIP64 record.
inline constexpr std::uint32_t see_zip64 = 0xFFFFFFFF;
inline constexpr std::uint16_t zip64_extra_id = 0x0001;

#pragma pack(push, 1)

// The fields that the local and the central header share.
struct MemberFields {
  std::uint16_t version_needed;
  std::uint16_t flags;
  std::uint16_t method;
  std::uint32_t dos_time;  // the date is the upper half
  std::uint32_t crc;
  std::uint32_t compressed_size;
  std::uint32_t size;
  std::uint16_t name_length;
  std::uint16_t extra_length;
};

struct LocalHeader {
  static constexpr std::uint32_t magic = 0x04034B50;
  std::uint32_t signature = magic;
  MemberFields member;
};

struct CentralHeader {
  static constexpr std::uint32_t magic = 0x02014B50;
  std::uint32_t signature = magic;
  std::uint16_t version_made_by;
  MemberFields member;
  std::uint16_t comment_length;
  std::uint16_t disk;
  std::uint16_t internal_attributes;
  std::uint32_t external_attributes;
  std::uint32_t header_offset;
};

struct End64 {
  static constexpr std::uint32_t magic = 0x06064B50;
  std::uint32_t signature = magic;
  std::uint64_t remaining_size = 44;
  std::uint16_t version_made_by = 45;
  std::uint16_t version_needed = 45;
  std::uint32_t disk;
  std::uint32_t directory_disk;
  std::uint64_t count_on_disk;
  std::uint64_t count;
  std::uint64_t directory_size;
  std::uint64_t directory_offset;
};

struct End64Locator {
  static constexpr std::uint32_t magic = 0x07064B50;
  std::uint32_t signature = magic;
  std::uint32_t disk;
  std::uint64_t end_offset;
  std::uint32_t disk_count = 1;
};

struct End {
  static constexpr std::uint32_t magic = 0x06054B50;
  std::uint32_t signature = magic;
  std::uint16_t disk;
  std::uint16_t directory_disk;
  std::uint16_t count_on_disk;
  std::uint16_t count;
  std::uint32_t directory_size;
  std::uint32_t directory_offset;
  std::uint16_t comment_length;
};

struct ExtraHeader {
  std::uint16_t id;
  std::uint16_t size;
};

#pragma pack(pop)

// Visits each whole field of a header's extra data. Padding at its end is passed over.
inline void for_each_extra(Bytes extra, const std::function<void(std::uint16_t, Bytes)>& visit) {
  while (extra.size() >= sizeof(ExtraHeader)) {
    const auto header = MemorySource(extra).read_record<ExtraHeader>(0);
    extra = extra.subspan(sizeof header);
    if (header.size > extra.size()) return;
    visit(header.id, extra.first(header.size));
    extra = extra.subspan(header.size);
  }
}

}  // namespace kw::zip
