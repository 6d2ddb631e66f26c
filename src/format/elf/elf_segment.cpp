#include "format/elf/elf_segment.h"

#include <algorithm>

#include "base/error.h"

namespace kw {
namespace {

// No table is aligned more strictly, so tables keep their alignment if they move by multiples.
constexpr std::uint64_t table_alignment = 64;
// A binary that claims a larger address space is damaged, and must not be padded to match it.
constexpr std::uint64_t max_padding = std::uint64_t{4} << 30;

bool is_load(const Elf64_Phdr& segment) {
  return segment.p_type == PT_LOAD;
}

// Code never refers to these: only program headers and dynamic entries do.
bool is_movable(const ElfSection& section) {
  constexpr std::uint32_t types[] = {SHT_NOTE,       SHT_HASH,       SHT_GNU_HASH,    SHT_DYNSYM,
                                     SHT_GNU_versym, SHT_GNU_verdef, SHT_GNU_verneed, SHT_STRTAB};
  return section.name == ".interp" || std::ranges::count(types, section.header.sh_type) != 0;
}

bool is_movable(const Elf64_Phdr& segment) {
  return segment.p_type == PT_NOTE || segment.p_type == PT_INTERP ||
         segment.p_type == PT_GNU_PROPERTY;
}

bool holds_table_address(const Elf64_Dyn& entry) {
  constexpr std::int64_t tags[] = {DT_HASH,   DT_GNU_HASH, DT_SYMTAB, DT_STRTAB,
                                   DT_VERSYM, DT_VERDEF,   DT_VERNEED};
  return std::ranges::count(tags, entry.d_tag) != 0;
}

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t address = 0;
};

// What must move for the program headers to grow by `count` where they are: every section and
// segment in the way, whole. Nothing if something there cannot move, or no section headers say what
// it is.
std::optional<Extent> tables_in_the_way(const ElfFile& elf, std::size_t count) {
  if (elf.sections.empty()) return std::nullopt;
  const std::uint64_t start = elf.header.e_phoff + (elf.segments.size() * sizeof(Elf64_Phdr));
  std::uint64_t end = start + (count * sizeof(Elf64_Phdr));
  bool possible = true;
  const auto include = [&](std::uint64_t offset, std::uint64_t size, bool movable) {
    if (size == 0 || offset >= end || offset + size <= start) return;
    possible &= movable && offset >= start && size <= max_elf_table_size;
    end = std::max(end, offset + size);
  };
  for (std::uint64_t before = 0; possible && before != end;) {
    before = end;
    for (const ElfSection& section : elf.sections) {
      if (section.header.sh_type == SHT_NOBITS) continue;
      include(section.header.sh_offset, section.header.sh_size,
              is_movable(section) && (section.header.sh_flags & SHF_ALLOC) != 0);
    }
    for (const Elf64_Phdr& segment : elf.segments) {
      if (!is_load(segment)) include(segment.p_offset, segment.p_filesz, is_movable(segment));
    }
  }
  for (const Elf64_Phdr& segment : elf.segments) {
    if (possible && is_load(segment) && segment.p_offset <= elf.header.e_phoff &&
        end <= segment.p_offset + segment.p_filesz) {
      return Extent{start, end - start, segment.p_vaddr + (start - segment.p_offset)};
    }
  }
  return std::nullopt;
}

}  // namespace

void relocate(Elf64_Phdr& segment, AddedSegment::Place place, std::uint64_t size) {
  segment.p_offset = place.offset;
  segment.p_vaddr = segment.p_paddr = place.address;
  segment.p_filesz = segment.p_memsz = size;
}

void relocate(Elf64_Shdr& section, AddedSegment::Place place, std::uint64_t size) {
  section.sh_offset = place.offset;
  section.sh_addr = place.address;
  section.sh_size = size;
}

AddedSegment::AddedSegment(const ByteSource& file, ElfFile& elf, FileEdit& edit, bool spare)
    : elf_(&elf) {
  // aarch64 kernels have pages of up to 64 KiB.
  const std::uint64_t page = elf.header.e_machine == EM_X86_64 ? 0x1000 : 0x10000;
  Place place{.offset = align_up(edit.size(), page)};
  for (std::size_t i = 0; i < elf.segments.size(); ++i) {
    const Elf64_Phdr& segment = elf.segments[i];
    if (!is_load(segment)) continue;
    place.address = std::max(place.address, align_up(segment.p_vaddr + segment.p_memsz, page));
    index_ = i + 1;
  }
  if (index_ == 0 || elf.segments.size() + 2 >= PN_XNUM) {
    throw Error("the ELF file is damaged", "no segment can be added to it");
  }

  // Growing the program headers in place is what `strip` and every loader expect.
  const std::optional<Extent> in_the_way = tables_in_the_way(elf, spare ? 2 : 1);
  if (!in_the_way && elf.interpreter) {
    // Linux before 5.18 finds a program's headers at its load address plus e_phoff.
    const Elf64_Phdr& first = *elf.find_segment(PT_LOAD);
    const std::uint64_t base = first.p_vaddr - first.p_offset;
    place.offset = std::max(place.offset, place.address - base);
    place.address = base + place.offset;
    if (place.offset - edit.size() > max_padding) {
      throw Error("the ELF file is damaged", "it claims an absurd address space");
    }
  }
  Elf64_Phdr added{.p_type = PT_LOAD, .p_flags = PF_R, .p_align = page};
  relocate(added, place, 0);
  elf.segments.insert(elf.segments.begin() + static_cast<std::ptrdiff_t>(index_), added);
  if (spare) elf.segments.push_back({.p_type = PT_NULL});
  elf.header.e_phnum = static_cast<std::uint16_t>(elf.segments.size());

  if (in_the_way) {
    moved_from_ = in_the_way->offset;
    moved_size_ = in_the_way->size;
    move_tables(file, edit, in_the_way->address);
  } else {
    move_program_headers();
  }
  for (Elf64_Phdr& segment : elf.segments) {
    if (segment.p_type != PT_PHDR) continue;
    segment.p_filesz = segment.p_memsz = elf.segments.size() * sizeof(Elf64_Phdr);
  }
}

AddedSegment::Place AddedSegment::reserve(std::uint64_t size, bool writable) {
  Elf64_Phdr& segment = elf_->segments[index_];
  const std::uint64_t start = align_up(segment.p_filesz, table_alignment);
  segment.p_filesz = segment.p_memsz = start + size;
  if (writable) segment.p_flags |= PF_W;
  return {segment.p_offset + start, segment.p_vaddr + start};
}

std::uint64_t AddedSegment::moved(std::uint64_t offset) const {
  return offset - moved_from_ < moved_size_ ? moved_to_ + (offset - moved_from_) : offset;
}

void AddedSegment::move_tables(const ByteSource& file, FileEdit& edit, std::uint64_t address) {
  const std::uint64_t skew = moved_from_ % table_alignment;
  const Place room = reserve(skew + moved_size_);
  moved_to_ = room.offset + skew;
  ByteBuffer tables(moved_size_);
  edit.read(file, moved_from_, tables);
  edit.zero(moved_from_, moved_size_);
  edit.write(moved_to_, tables);

  const std::uint64_t shift = room.address + skew - address;
  for (ElfSection& section : elf_->sections) {
    Elf64_Shdr& header = section.header;
    if (!is_movable(section) || moved(header.sh_offset) == header.sh_offset) continue;
    relocate(header, {moved(header.sh_offset), header.sh_addr + shift}, header.sh_size);
  }
  for (Elf64_Phdr& segment : elf_->segments) {
    if (!is_movable(segment) || moved(segment.p_offset) == segment.p_offset) continue;
    relocate(segment, {moved(segment.p_offset), segment.p_vaddr + shift}, segment.p_filesz);
  }
  for (Elf64_Dyn& entry : elf_->dynamic) {
    if (holds_table_address(entry) && entry.d_un.d_ptr - address < moved_size_) {
      entry.d_un.d_ptr += shift;
    }
  }
}

void AddedSegment::move_program_headers() {
  const std::uint64_t size = elf_->segments.size() * sizeof(Elf64_Phdr);
  const Place place = reserve(size);
  elf_->header.e_phoff = place.offset;
  for (Elf64_Phdr& segment : elf_->segments) {
    if (segment.p_type == PT_PHDR) relocate(segment, place, size);
  }
}

}  // namespace kw
