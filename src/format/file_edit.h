// A changed copy of a file, described without holding the file: a kept prefix and overwrites.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "format/byte_source.h"

namespace kw {

class FileEdit {
 public:
  // Starts as the first `kept` bytes of the original.
  explicit FileEdit(std::uint64_t kept = 0) : kept_(kept), size_(kept) {}

  // Later overwrites win. One past the end grows the file, and any gap is zeros.
  void write(std::uint64_t offset, Bytes bytes);
  void zero(std::uint64_t offset, std::uint64_t size);

  std::uint64_t kept() const { return kept_; }
  std::uint64_t size() const { return size_; }
  // Whether any of [from, to) may differ from the original.
  bool touches(std::uint64_t from, std::uint64_t to) const;
  // Fills `out` with the edited file's bytes at `offset`.
  void read(const ByteSource& original, std::uint64_t offset, std::span<std::uint8_t> out) const;

 private:
  struct Overwrite {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    ByteBuffer bytes;  // empty for zeros
  };

  std::uint64_t kept_;
  std::uint64_t size_;
  std::vector<Overwrite> overwrites_;
};

}  // namespace kw
