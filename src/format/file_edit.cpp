#include "format/file_edit.h"

namespace kw {

void FileEdit::write(std::uint64_t offset, Bytes bytes) {
  zero(offset, bytes.size());
  overwrites_.back().bytes.assign(bytes.begin(), bytes.end());
}

void FileEdit::zero(std::uint64_t offset, std::uint64_t size) {
  overwrites_.push_back({.offset = offset, .size = size});
  size_ = std::max(size_, offset + size);
}

bool FileEdit::touches(std::uint64_t from, std::uint64_t to) const {
  return to > kept_ || std::ranges::any_of(overwrites_, [&](const Overwrite& overwrite) {
           return overwrite.offset < to && from < overwrite.offset + overwrite.size;
         });
}

void FileEdit::read(const ByteSource& original, std::uint64_t offset,
                    std::span<std::uint8_t> out) const {
  const std::size_t old = std::min<std::uint64_t>(out.size(), kept_ - std::min(kept_, offset));
  if (old > 0) original.read(offset, out.first(old));
  std::ranges::fill(out.subspan(old), 0);
  for (const Overwrite& overwrite : overwrites_) {
    const std::uint64_t from = std::max(offset, overwrite.offset);
    const std::uint64_t to = std::min(offset + out.size(), overwrite.offset + overwrite.size);
    if (from >= to) continue;
    const std::span<std::uint8_t> target = out.subspan(from - offset, to - from);
    if (overwrite.bytes.empty()) {
      std::ranges::fill(target, 0);
    } else {
      copy_bytes(Bytes(overwrite.bytes).subspan(from - overwrite.offset, to - from), target);
    }
  }
}

}  // namespace kw
