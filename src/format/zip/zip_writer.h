// Writes the records of a ZIP file around members that are already compressed.
//
// The result is what PyPI accepts: no data descriptors, no comments, no bytes between records.
// ZIP64 is used just where a value needs it.
#pragma once

#include <cstdint>

#include "format/zip/zip_reader.h"

namespace kw {

class ZipWriter {
 public:
  // `out` must be empty, and outlive this.
  explicit ZipWriter(const File& out) : out_(&out) {}

  // Uses the name, size, method, time, attributes and extra fields of `entry`.
  void begin_member(const ZipEntry& entry);
  void write(Bytes compressed);
  // In the kernel, where the file systems allow it.
  void copy(const FileSource& from, std::uint64_t offset, std::uint64_t size);
  void end_member(std::uint32_t crc);

  // Writes the directory.
  void finish();

 private:
  const File* out_;
  std::uint64_t position_ = 0;
  ZipEntry member_;
  ByteBuffer directory_;
  std::uint64_t count_ = 0;
};

// Gives `entry` this time, in UTC, and drops the extra fields that hold another.
void set_member_time(ZipEntry& entry, std::uint64_t seconds_since_1970);

}  // namespace kw
