// Little-endian fields of bytes that are in memory. A read past their end throws.
#pragma once

#include <cstdint>
#include <string_view>

#include "format/byte_source.h"

namespace kw {

class ByteView {
 public:
  explicit ByteView(std::string_view bytes) : source_(bytes_of(bytes)) {}

  std::uint8_t u8(std::uint64_t at) const { return source_.read_record<std::uint8_t>(at); }
  std::uint16_t u16(std::uint64_t at) const { return source_.read_record<std::uint16_t>(at); }
  std::uint32_t u32(std::uint64_t at) const { return source_.read_record<std::uint32_t>(at); }
  std::uint64_t u64(std::uint64_t at) const { return source_.read_record<std::uint64_t>(at); }

 private:
  MemorySource source_;
};

}  // namespace kw
