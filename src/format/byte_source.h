// Bytes that can be read at any offset without holding them all: a file, a buffer, a ZIP member.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/file.h"

namespace kw {

using Bytes = std::span<const std::uint8_t>;
using ByteBuffer = std::vector<std::uint8_t>;
// Takes bytes in order, a piece at a time.
using ByteSink = std::function<void(Bytes)>;

Bytes bytes_of(std::string_view text);
std::string_view text_of(Bytes bytes);

constexpr std::uint64_t align_up(std::uint64_t value, std::uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

// Throws unless `count` bytes at `offset` lie within `size`.
void require_range(std::uint64_t offset, std::uint64_t count, std::uint64_t size);

// Every read is bounds-checked and throws Error when out of range.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  ByteSource(ByteSource&&) = delete;
  ByteSource& operator=(ByteSource&&) = delete;
  virtual ~ByteSource() = default;

  virtual std::uint64_t size() const = 0;

  void read(std::uint64_t offset, std::span<std::uint8_t> out) const {
    require_range(offset, out.size(), size());
    if (!out.empty()) read_within(offset, out);
  }

  // Records are copied as they lie: both supported CPUs, ZIP and their ELF are little-endian.
  template <class Record>
  std::vector<Record> read_array(std::uint64_t offset, std::uint64_t count) const {
    static_assert(std::is_trivially_copyable_v<Record>);
    require_range(0, count, size());
    require_range(offset, count * sizeof(Record), size());
    std::vector<Record> records(count);
    read(offset, {reinterpret_cast<std::uint8_t*>(records.data()), count * sizeof(Record)});
    return records;
  }

  template <class Record>
  Record read_record(std::uint64_t offset) const {
    return read_array<Record>(offset, 1).front();
  }

  ByteBuffer read_bytes(std::uint64_t offset, std::uint64_t count) const {
    return read_array<std::uint8_t>(offset, count);
  }

 private:
  virtual void read_within(std::uint64_t offset, std::span<std::uint8_t> out) const = 0;
};

// Borrows a buffer.
class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(Bytes bytes) : bytes_(bytes) {}
  std::uint64_t size() const override { return bytes_.size(); }

 private:
  void read_within(std::uint64_t offset, std::span<std::uint8_t> out) const override;
  Bytes bytes_;
};

// A range of another source, such as one section of an ELF file.
class SliceSource final : public ByteSource {
 public:
  SliceSource(const ByteSource& whole, std::uint64_t offset, std::uint64_t size);
  std::uint64_t size() const override { return size_; }

 private:
  void read_within(std::uint64_t offset, std::span<std::uint8_t> out) const override;
  const ByteSource* whole_;
  std::uint64_t offset_;
  std::uint64_t size_;
};

// A regular file. It is read, not mapped, so its size costs no memory. Threads may share it.
class FileSource final : public ByteSource {
 public:
  explicit FileSource(const fs::path& path);
  std::uint64_t size() const override { return size_; }
  const File& file() const { return file_; }

 private:
  void read_within(std::uint64_t offset, std::span<std::uint8_t> out) const override;
  File file_;
  std::uint64_t size_ = 0;
};

// The bytes of fixed-layout records, as they lie in a file.
template <class Record>
Bytes bytes_of_records(std::span<const Record> records) {
  static_assert(std::is_trivially_copyable_v<Record>);
  return {reinterpret_cast<const std::uint8_t*>(records.data()), records.size_bytes()};
}

template <class Record>
Bytes bytes_of_record(const Record& record) {
  return bytes_of_records(std::span<const Record>(&record, 1));
}

// To the start of `to`. With libstdc++ 12, std::ranges::copy would move a byte at a time.
inline void copy_bytes(Bytes from, std::span<std::uint8_t> to) {
  require_range(0, from.size(), to.size());
  std::copy(from.begin(), from.end(), to.begin());
}

inline void append(ByteBuffer& buffer, Bytes bytes) {
  buffer.insert(buffer.end(), bytes.begin(), bytes.end());
}

}  // namespace kw
