#include "format/elf/elf_debug.h"

#include <algorithm>

namespace kw {

std::uint64_t debug_size(const ElfFile& elf) {
  std::uint64_t size = 0;
  for (const auto& [name, header] : elf.sections) {
    if (name.starts_with(".debug") || name.starts_with(".zdebug")) size += header.sh_size;
  }
  return size;
}

void write_debug_file(const ByteSource& file, const ElfFile& elf, const File& out) {
  constexpr std::uint64_t piece = 1 << 20;
  std::vector<Elf64_Phdr> segments = elf.segments;
  std::vector<Elf64_Shdr> headers;
  std::uint64_t end = sizeof(Elf64_Ehdr) + (segments.size() * sizeof(Elf64_Phdr));
  for (Elf64_Phdr& segment : segments) segment.p_offset = segment.p_filesz = 0;
  for (const ElfSection& section : elf.sections) {
    Elf64_Shdr& header = headers.emplace_back(section.header);
    if (header.sh_type == SHT_NULL) continue;
    if ((header.sh_flags & SHF_ALLOC) != 0 && header.sh_type != SHT_NOTE)
      header.sh_type = SHT_NOBITS;
    header.sh_offset = end = align_up(end, 8);
    if (header.sh_type == SHT_NOBITS) continue;
    for (std::uint64_t done = 0; done < header.sh_size; done += piece) {
      const ByteBuffer bytes =
          file.read_bytes(section.header.sh_offset + done, std::min(piece, header.sh_size - done));
      out.write_at(end + done, text_of(bytes));
    }
    end += header.sh_size;
  }
  Elf64_Ehdr head = elf.header;
  head.e_phoff = sizeof(Elf64_Ehdr);
  head.e_shoff = align_up(end, 8);
  out.write_at(0, text_of(bytes_of_record(head)));
  out.write_at(head.e_phoff, text_of(bytes_of_records<Elf64_Phdr>(segments)));
  out.write_at(head.e_shoff, text_of(bytes_of_records<Elf64_Shdr>(headers)));
}

}  // namespace kw
