#include "format/elf/elf_strip.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

bool is_loaded(const Elf64_Shdr& section) {
  return (section.sh_flags & SHF_ALLOC) != 0;
}

}  // namespace

bool is_strippable(const ElfFile& elf, std::size_t index) {
  const auto& [name, header] = elf.sections[index];
  if (is_loaded(header) || header.sh_type == SHT_NULL || index == elf.header.e_shstrndx)
    return false;
  return header.sh_type == SHT_SYMTAB || header.sh_type == SHT_SYMTAB_SHNDX ||
         header.sh_type == SHT_RELA || name == ".strtab" || name == ".gdb_index" ||
         name.starts_with(".debug") || name.starts_with(".zdebug");
}

bool has_strippable_sections(const ElfFile& elf) {
  // e_shnum is 0 for a file with too many sections to count there, which is left alone.
  for (std::size_t i = 0; i < std::min<std::size_t>(elf.header.e_shnum, elf.sections.size()); ++i) {
    if (is_strippable(elf, i)) return true;
  }
  return false;
}

std::uint64_t loaded_size(const ElfFile& elf) {
  std::uint64_t size = elf.header.e_phoff + (elf.segments.size() * sizeof(Elf64_Phdr));
  for (const Elf64_Phdr& segment : elf.segments) {
    if (segment.p_filesz != 0) size = std::max(size, segment.p_offset + segment.p_filesz);
  }
  return size;
}

void strip_sections(const ByteSource& file, ElfFile& elf, FileEdit& edit) {
  std::size_t last_loaded = 0;
  for (std::size_t i = 0; i < elf.sections.size(); ++i) {
    if (is_loaded(elf.sections[i].header)) last_loaded = i;
  }

  std::vector<Elf64_Shdr> headers;
  std::vector<std::uint16_t> new_index(elf.sections.size(), SHN_UNDEF);
  std::uint64_t copied = 0;
  for (std::size_t i = 0; i < elf.sections.size(); ++i) {
    Elf64_Shdr header = elf.sections[i].header;
    const bool in_place =
        header.sh_offset <= edit.kept() && header.sh_size <= edit.kept() - header.sh_offset;
    if (is_strippable(elf, i)) {
      // A file that was patched before has loaded parts behind its debug information.
      if (in_place && header.sh_type != SHT_NOBITS) edit.zero(header.sh_offset, header.sh_size);
      // Dynamic symbols name loaded sections by number, so those numbers must stay.
      if (i < last_loaded) headers.emplace_back();
      continue;
    }
    if (!is_loaded(header) && !in_place && header.sh_type != SHT_NOBITS) {
      copied += std::min(header.sh_size, max_elf_table_size + 1);
      if (copied > max_elf_table_size) {
        throw Error(format("section {} is too large to move", elf.sections[i].name), {},
                    "strip the file before packing it, and leave out --strip");
      }
      const ByteBuffer contents = file.read_bytes(header.sh_offset, header.sh_size);
      header.sh_offset =
          align_up(edit.size(), std::clamp<std::uint64_t>(header.sh_addralign, 1, 4096));
      edit.write(header.sh_offset, contents);
    }
    new_index[i] = static_cast<std::uint16_t>(headers.size());
    headers.push_back(header);
  }

  const auto renumber = [&](std::size_t index) -> std::uint16_t {
    return index < new_index.size() ? new_index[index] : SHN_UNDEF;
  };
  for (Elf64_Shdr& header : headers) header.sh_link = renumber(header.sh_link);
  elf.header.e_shstrndx = renumber(elf.header.e_shstrndx);
  elf.header.e_shnum = static_cast<std::uint16_t>(headers.size());
  elf.header.e_shoff = align_up(edit.size(), 8);
  edit.write(elf.header.e_shoff, bytes_of_records<Elf64_Shdr>(headers));
}

}  // namespace kw
