// Adds one loadable segment to the end of an ELF file, and makes room for its program header.
#pragma once

#include "format/elf/elf.h"
#include "format/file_edit.h"

namespace kw {

// Keeps `elf`'s headers and dynamic entries up to date; the caller writes those to the edit.
class AddedSegment {
 public:
  struct Place {
    std::uint64_t offset = 0;
    std::uint64_t address = 0;
  };

  // With `spare`, a PT_NULL is added too.
  AddedSegment(const ByteSource& file, ElfFile& elf, FileEdit& edit, bool spare = false);

  // Room at the segment's end, which the caller fills.
  Place reserve(std::uint64_t size, bool writable = false);

  // Where the original's byte at `offset` is now.
  std::uint64_t moved(std::uint64_t offset) const;

 private:
  void move_tables(const ByteSource& file, FileEdit& edit, std::uint64_t address);
  void move_program_headers();

  ElfFile* elf_;
  std::size_t index_ = 0;
  // The tables that made way for the new program header.
  std::uint64_t moved_from_ = 0;
  std::uint64_t moved_size_ = 0;
  std::uint64_t moved_to_ = 0;
};

// Points a segment's or a section's header at a new place.
void relocate(Elf64_Phdr& segment, AddedSegment::Place place, std::uint64_t size);
void relocate(Elf64_Shdr& section, AddedSegment::Place place, std::uint64_t size);

}  // namespace kw
