#include "format/elf/elf_cut.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "format/elf/elf.h"

namespace kw {

namespace {

// No kernel has larger pages. Older linkers align to 2 MiB all the same.
constexpr std::uint64_t largest_page = 0x10000;

std::vector<Elf64_Phdr>::iterator segment_holding(ElfFile& elf, const Elf64_Shdr& section) {
  return std::ranges::find_if(elf.segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && segment.p_offset <= section.sh_offset &&
           section.sh_offset - segment.p_offset + section.sh_size <= segment.p_filesz;
  });
}

// The segment's bytes up to `kept` into the section, and those behind the section.
void split_segment(ElfFile& elf, const Elf64_Shdr& section, std::uint64_t kept) {
  auto at = segment_holding(elf, section);
  Elf64_Phdr rest = *at;
  const std::uint64_t before = section.sh_offset - at->p_offset;
  at->p_filesz = at->p_memsz = before + kept;
  for (auto* field : {&rest.p_offset, &rest.p_vaddr, &rest.p_paddr})
    *field += before + section.sh_size;
  for (auto* field : {&rest.p_filesz, &rest.p_memsz}) *field -= before + section.sh_size;
  elf.segments.insert(at + 1, rest);
  std::erase_if(elf.segments, [](const Elf64_Phdr& segment) {
    return segment.p_type == PT_NULL || (segment.p_type == PT_LOAD && segment.p_memsz == 0);
  });
  elf.header.e_phnum = static_cast<std::uint16_t>(elf.segments.size());
}

std::uint64_t page_of(const ElfFile& elf) {
  std::uint64_t page = 0x1000;
  for (const Elf64_Phdr& segment : elf.segments) {
    if (segment.p_type == PT_LOAD) page = std::clamp(segment.p_align, page, largest_page);
  }
  return page;
}

Splice with_headers(const Splice& file, const ElfFile& elf) {
  FileEdit headers(file.size());
  const std::vector<Elf64_Shdr> sections = collect(elf.sections, &ElfSection::header);
  for (const auto& [offset, bytes] :
       {std::pair(elf.header.e_shoff, bytes_of_records<Elf64_Shdr>(sections)),
        {elf.header.e_phoff, bytes_of_records<Elf64_Phdr>(elf.segments)},
        {0, bytes_of_record(elf.header)}}) {
    require_range(offset, bytes.size(), file.size());
    headers.write(offset, bytes);
  }
  return file.edited(std::move(headers));
}

void close_gap(ElfFile& elf, std::uint64_t end, std::uint64_t removed, std::uint64_t page) {
  const auto shift = [&](std::uint64_t& offset) { offset -= offset >= end ? removed : 0; };
  for (Elf64_Phdr& segment : elf.segments) {
    shift(segment.p_offset);
    if (segment.p_type == PT_LOAD) segment.p_align = std::min(segment.p_align, page);
    if (segment.p_type == PT_PHDR)
      segment.p_filesz = segment.p_memsz = elf.segments.size() * sizeof segment;
  }
  for (ElfSection& section : elf.sections) shift(section.header.sh_offset);
  shift(elf.header.e_phoff);
  shift(elf.header.e_shoff);
}

}  // namespace

Splice without_gaps(const Splice& file) {
  ElfFile elf = read_elf(*file.open());
  std::map<std::uint64_t, std::uint64_t> used;
  const auto use = [&](std::uint64_t offset, std::uint64_t size) {
    require_range(offset, size, file.size());
    used[offset] = std::max(used[offset], offset + size);
  };
  use(0, sizeof elf.header);
  use(elf.header.e_phoff, elf.segments.size() * sizeof(Elf64_Phdr));
  use(elf.header.e_shoff, elf.sections.size() * sizeof(Elf64_Shdr));
  for (const Elf64_Phdr& segment : elf.segments) use(segment.p_offset, segment.p_filesz);
  for (const auto& [name, header] : elf.sections) {
    if (header.sh_type != SHT_NOBITS) use(header.sh_offset, header.sh_size);
  }
  const std::uint64_t page = page_of(elf);
  Splice cut;
  std::uint64_t copied = 0;
  std::uint64_t end = 0;
  for (const auto& [from, to] : used) {
    if (const std::uint64_t removed = from > end ? (from - end) / page * page : 0; removed != 0) {
      cut.append(file, copied, from - removed - copied);
      close_gap(elf, cut.size() + removed, removed, page);
      copied = from;
    }
    end = std::max(end, to);
  }
  cut.append(file, copied, file.size() - copied);
  return with_headers(cut, elf);
}

Splice replace_section(const Splice& file, std::string_view name, const Splice& contents) {
  ElfFile elf = read_elf(*file.open());
  const auto found = std::ranges::find(elf.sections, name, &ElfSection::name);
  if (found == elf.sections.end())
    throw Error("the ELF file is damaged", format("it has no {}", name));
  const Elf64_Shdr section = found->header;
  require_range(section.sh_offset, section.sh_size, file.size());
  require_range(0, contents.size(), section.sh_size);
  const std::uint64_t end = section.sh_offset + section.sh_size;
  found->header.sh_size = contents.size();

  const std::uint64_t page = page_of(elf);
  const bool can_cut =
      elf.find_segment(PT_NULL) != nullptr && segment_holding(elf, section) != elf.segments.end();
  const std::uint64_t removed = can_cut ? (section.sh_size - contents.size()) / page * page : 0;
  if (removed != 0) {
    split_segment(elf, section, contents.size());
    close_gap(elf, end, removed, page);
  }

  Splice cut;
  cut.append(file, 0, section.sh_offset);
  cut.append(contents);
  cut.pad_to(end - removed);
  cut.append(file, end, file.size() - end);
  return with_headers(cut, elf);
}

}  // namespace kw
