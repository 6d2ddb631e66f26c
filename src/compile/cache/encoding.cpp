#include "compile/cache/encoding.h"

#include <algorithm>

#include "base/error.h"

namespace kw::cc {

RecordWriter& RecordWriter::number(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
  bytes_ += static_cast<char>(value);
  return *this;
}

RecordWriter& RecordWriter::text(std::string_view value) {
  number(value.size());
  bytes_ += value;
  return *this;
}

RecordWriter& RecordWriter::digest(const Digest& value) {
  bytes_.append(value.bytes.begin(), value.bytes.end());
  return *this;
}

std::uint64_t RecordReader::number() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take(1).front());
    value |= static_cast<std::uint64_t>(byte & 0x7FU) << shift;
    if (byte < 0x80) return value;
  }
  throw Error("a stored record is damaged");
}

Digest RecordReader::digest() {
  Digest value;
  std::ranges::copy(take(value.bytes.size()), value.bytes.begin());
  return value;
}

std::string_view RecordReader::take(std::uint64_t size) {
  if (size > rest_.size()) throw Error("a stored record is cut short");
  const std::string_view field = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return field;
}

}  // namespace kw::cc
