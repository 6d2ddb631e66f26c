#include "format/byte_source.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {

Bytes bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void require_range(std::uint64_t offset, std::uint64_t count, std::uint64_t size) {
  if (offset > size || count > size - offset) {
    throw Error("the data is cut short",
                format("{} bytes are needed at offset {}, of {} in all", count, offset, size));
  }
}

void MemorySource::read_within(std::uint64_t offset, std::span<std::uint8_t> out) const {
  copy_bytes(bytes_.subspan(offset, out.size()), out);
}

SliceSource::SliceSource(const ByteSource& whole, std::uint64_t offset, std::uint64_t size)
    : whole_(&whole), offset_(offset), size_(size) {
  require_range(offset, size, whole.size());
}

void SliceSource::read_within(std::uint64_t offset, std::span<std::uint8_t> out) const {
  whole_->read(offset_ + offset, out);
}

FileSource::FileSource(const fs::path& path) {
  // Opening a pipe would wait for ever.
  if (!is_file(path)) throw Error(format("cannot read {}", path), "there is no such file");
  file_ = File::open_to_read(path);
  size_ = file_.size();
}

void FileSource::read_within(std::uint64_t offset, std::span<std::uint8_t> out) const {
  file_.read_at(offset, {reinterpret_cast<char*>(out.data()), out.size()});
}

}  // namespace kw
