// The encoding of everything that the launcher stores.
//
// A record is a row of fields with no names: a number is a LEB128 varint, a text is its length and
// its bytes, and a digest is 32 bytes. Readers ignore fields past the last that they know.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/sha256.h"

namespace kw::cc {

class RecordWriter {
 public:
  RecordWriter& number(std::uint64_t value);
  RecordWriter& text(std::string_view value);
  RecordWriter& digest(const Digest& value);

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Throws when a field runs past the end.
class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number();
  std::string_view text() { return take(number()); }
  Digest digest();
  bool done() const { return rest_.empty(); }

 private:
  std::string_view take(std::uint64_t size);

  std::string_view rest_;
};

}  // namespace kw::cc
