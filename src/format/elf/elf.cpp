#include "format/elf/elf.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

// Version indexes have 15 bits, so a longer chain of records is damage.
constexpr std::size_t max_versions = 0x8000;
constexpr std::size_t max_notes = 0x10000;
// Names are copied out of their table, so many references to one long string must not multiply it.
constexpr std::size_t max_name_length = 4096;
constexpr std::size_t max_needed = 4096;
constexpr std::uint64_t max_sections = 1U << 20;
constexpr std::size_t max_section_name_length = 256;

[[noreturn]] void fail(const std::string& cause) {
  throw Error("the ELF file is damaged", cause);
}

template <class Record>
std::vector<Record> read_table(const ByteSource& file, std::uint64_t offset, std::uint64_t count,
                               std::string_view what) {
  if (count > max_elf_table_size / sizeof(Record) || offset > file.size() ||
      count * sizeof(Record) > file.size() - offset) {
    fail(format("its {} reach past the end of the file, or are absurdly large", what));
  }
  return file.read_array<Record>(offset, count);
}

std::string name_at(Bytes table, std::uint64_t offset) {
  const std::string_view name = string_at(table, offset);
  if (name.size() > max_name_length) fail("a library or version name is absurdly long");
  return std::string(name);
}

void read_segments(const ByteSource& file, ElfFile& elf) {
  if (elf.header.e_phnum == 0) return;
  if (elf.header.e_phentsize != sizeof(Elf64_Phdr)) fail("its program headers have the wrong size");
  elf.segments =
      read_table<Elf64_Phdr>(file, elf.header.e_phoff, elf.header.e_phnum, "program headers");
}

void read_sections(const ByteSource& file, ElfFile& elf) {
  const Elf64_Ehdr& header = elf.header;
  if (header.e_shoff == 0) return;
  if (header.e_shentsize != sizeof(Elf64_Shdr)) fail("its section headers have the wrong size");
  // Numbers too large for the file header are kept in section 0.
  const auto first = read_table<Elf64_Shdr>(file, header.e_shoff, 1, "section headers").front();
  const std::uint64_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
  const std::uint64_t names_index =
      header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link;
  if (count > max_sections) fail("it has absurdly many sections");
  const auto headers = read_table<Elf64_Shdr>(file, header.e_shoff, count, "section headers");

  ByteBuffer names;
  if (names_index != SHN_UNDEF && names_index < count) {
    const Elf64_Shdr& table = headers[names_index];
    names = read_table<std::uint8_t>(file, table.sh_offset, table.sh_size, "section names");
  }
  for (const Elf64_Shdr& section : headers) {
    std::string_view name = text_of(names);
    name =
        name.substr(std::min<std::size_t>(section.sh_name, name.size()), max_section_name_length);
    elf.sections.push_back({std::string(name.substr(0, name.find('\0'))), section});
  }
}

void read_notes(const ByteSource& file, const Elf64_Phdr& segment, ElfFile& elf) {
  const std::uint64_t alignment = segment.p_align == 8 ? 8 : 4;
  const auto bytes = read_table<std::uint8_t>(file, segment.p_offset, segment.p_filesz, "notes");
  const MemorySource notes(bytes);
  for (std::uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= bytes.size();) {
    const auto note = notes.read_record<Elf64_Nhdr>(at);
    const std::uint64_t description = align_up(at + sizeof note + note.n_namesz, alignment);
    // The loader ignores a malformed note, and tools that rewrite files do leave some.
    if (description + note.n_descsz > bytes.size() || elf.notes.size() == max_notes) return;
    const std::string_view owner = text_of(bytes).substr(at + sizeof note, note.n_namesz);
    elf.notes.push_back({std::string(owner.substr(0, owner.find('\0'))), note.n_type,
                         notes.read_bytes(description, note.n_descsz)});
    at = align_up(description + note.n_descsz, alignment);
  }
}

void read_version_needs(const ByteSource& file, Bytes strings, ElfFile& elf) {
  const auto address = elf.dynamic_value(DT_VERNEED);
  if (!address) return;
  for (std::uint64_t at = elf.offset_of(*address);;) {
    const auto need = file.read_record<Elf64_Verneed>(at);
    for (std::uint64_t aux_at = at + need.vn_aux;;) {
      if (elf.version_needs.size() == max_versions) fail("it needs absurdly many versions");
      const auto aux = file.read_record<Elf64_Vernaux>(aux_at);
      elf.version_needs.push_back({.library = name_at(strings, need.vn_file),
                                   .version = name_at(strings, aux.vna_name),
                                   .index = aux.vna_other,
                                   .weak = (aux.vna_flags & VER_FLG_WEAK) != 0,
                                   .record_offset = at});
      if (aux.vna_next == 0) break;
      aux_at += aux.vna_next;
    }
    if (need.vn_next == 0) return;
    at += need.vn_next;
  }
}

void read_version_definitions(const ByteSource& file, Bytes strings, ElfFile& elf) {
  const auto address = elf.dynamic_value(DT_VERDEF);
  if (!address) return;
  for (std::uint64_t at = elf.offset_of(*address);;) {
    if (elf.version_definitions.size() == max_versions) fail("it defines absurdly many versions");
    const auto definition = file.read_record<Elf64_Verdef>(at);
    const auto aux = file.read_record<Elf64_Verdaux>(at + definition.vd_aux);
    elf.version_definitions.push_back({.version = name_at(strings, aux.vda_name),
                                       .index = definition.vd_ndx,
                                       .is_base = (definition.vd_flags & VER_FLG_BASE) != 0});
    if (definition.vd_next == 0) return;
    at += definition.vd_next;
  }
}

void read_dynamic(const ByteSource& file, const Elf64_Phdr& segment, ElfFile& elf) {
  elf.dynamic = read_table<Elf64_Dyn>(file, segment.p_offset, segment.p_filesz / sizeof(Elf64_Dyn),
                                      "dynamic entries");
  elf.dynamic.erase(std::ranges::find(elf.dynamic, DT_NULL, &Elf64_Dyn::d_tag), elf.dynamic.end());

  const ByteBuffer strings = read_dynamic_strings(file, elf);
  for (const Elf64_Dyn& entry : elf.dynamic) {
    if (entry.d_tag != DT_NEEDED) continue;
    if (elf.needed.size() == max_needed) fail("it needs absurdly many libraries");
    elf.needed.push_back(name_at(strings, entry.d_un.d_val));
  }
  if (const auto at = elf.dynamic_value(DT_SONAME)) elf.soname = name_at(strings, *at);
  if (const auto at = elf.dynamic_value(DT_RPATH)) elf.rpath = string_at(strings, *at);
  if (const auto at = elf.dynamic_value(DT_RUNPATH)) elf.runpath = string_at(strings, *at);
  read_version_definitions(file, strings, elf);
  read_version_needs(file, strings, elf);
}

}  // namespace

std::optional<ElfIdentity> identify_elf(Bytes head) {
  if (head.size() < elf_identity_size || !text_of(head).starts_with(ELFMAG)) return std::nullopt;
  const bool little = head[EI_DATA] == ELFDATA2LSB;
  const auto half_word = [&](std::size_t at) {
    return static_cast<std::uint16_t>(little ? head[at] | (head[at + 1] << 8)
                                             : (head[at] << 8) | head[at + 1]);
  };
  return ElfIdentity{.type = half_word(offsetof(Elf64_Ehdr, e_type)),
                     .machine = half_word(offsetof(Elf64_Ehdr, e_machine)),
                     .is_64_bit_little_endian = little && head[EI_CLASS] == ELFCLASS64};
}

std::optional<ElfIdentity> identify_elf(const ByteSource& file) {
  return identify_elf(file.read_bytes(0, std::min<std::uint64_t>(elf_identity_size, file.size())));
}

ElfFile read_elf(const ByteSource& file) {
  const auto identity = identify_elf(file);
  if (!identity || !identity->is_64_bit_little_endian) {
    throw Error("the file is not a 64-bit little-endian ELF file");
  }
  ElfFile elf;
  elf.header = read_table<Elf64_Ehdr>(file, 0, 1, "header fields").front();
  read_segments(file, elf);
  // A file of debug information keeps its segments' headers, with nothing behind them.
  for (const Elf64_Phdr& segment : elf.segments) {
    if (segment.p_type == PT_NOTE && segment.p_filesz != 0) read_notes(file, segment, elf);
  }
  if (const auto* interp = elf.find_segment(PT_INTERP);
      interp != nullptr && interp->p_filesz != 0) {
    const auto path =
        read_table<std::uint8_t>(file, interp->p_offset, interp->p_filesz, "interpreter bytes");
    elf.interpreter = text_of(path).substr(0, text_of(path).find('\0'));
  }
  if (const auto* dynamic = elf.find_segment(PT_DYNAMIC);
      dynamic != nullptr && dynamic->p_filesz != 0) {
    read_dynamic(file, *dynamic, elf);
  }
  read_sections(file, elf);
  return elf;
}

ByteBuffer read_dynamic_strings(const ByteSource& file, const ElfFile& elf) {
  const auto address = elf.dynamic_value(DT_STRTAB);
  if (!address) return {};
  return read_table<std::uint8_t>(file, elf.offset_of(*address),
                                  elf.dynamic_value(DT_STRSZ).value_or(0), "dynamic strings");
}

std::string_view string_at(Bytes table, std::uint64_t offset) {
  const std::size_t end = text_of(table).find('\0', offset);
  if (end == std::string_view::npos) fail("a name lies outside its string table");
  return text_of(table).substr(offset, end - offset);
}

const Elf64_Phdr* ElfFile::find_segment(std::uint32_t type) const {
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found == segments.end() ? nullptr : &*found;
}

const ElfSection* ElfFile::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections, name, &ElfSection::name);
  return found == sections.end() ? nullptr : &*found;
}

std::optional<std::uint64_t> ElfFile::dynamic_value(std::int64_t tag) const {
  const auto found = std::ranges::find(dynamic, tag, &Elf64_Dyn::d_tag);
  if (found == dynamic.end()) return std::nullopt;
  return found->d_un.d_val;
}

std::uint64_t ElfFile::offset_of(std::uint64_t address) const {
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && address >= segment.p_vaddr &&
        address - segment.p_vaddr < segment.p_filesz) {
      return segment.p_offset + (address - segment.p_vaddr);
    }
  }
  fail(format("a table at address {:#x} is in no loaded segment", address));
}

std::vector<std::string> ElfFile::run_path() const {
  const std::string text = runpath.value_or(rpath.value_or(""));
  // Empty entries are kept: the loader reads them as the working directory.
  return text.empty() ? std::vector<std::string>() : split(text, ':');
}

std::uint32_t ElfFile::x86_64_property(std::uint32_t type) const {
  struct Property {
    std::uint32_t type;
    std::uint32_t size;
    std::uint32_t value;
  };
  if (header.e_machine != EM_X86_64) return 0;
  std::uint32_t bits = 0;
  for (const ElfNote& note : notes) {
    if (note.owner != "GNU" || note.type != NT_GNU_PROPERTY_TYPE_0) continue;
    const MemorySource properties(note.description);
    for (std::uint64_t at = 0; at + sizeof(Property) <= properties.size();) {
      const auto property = properties.read_record<Property>(at);
      if (property.type == type) bits |= property.value;
      at += offsetof(Property, value) + align_up(property.size, 8);
    }
  }
  return bits;
}

int ElfFile::x86_64_level() const {
  const std::uint32_t levels =
      GNU_PROPERTY_X86_ISA_1_BASELINE | x86_64_property(GNU_PROPERTY_X86_ISA_1_NEEDED);
  return static_cast<int>(std::bit_width(levels & 0xFU));
}

Bytes ElfFile::build_id() const {
  for (const ElfNote& note : notes) {
    if (note.owner == "GNU" && note.type == NT_GNU_BUILD_ID) return note.description;
  }
  return {};
}

bool ElfFile::has_android_relocations() const {
  // DT_ANDROID_REL, DT_ANDROID_RELA and DT_ANDROID_RELR.
  return dynamic_value(0x6000000f) || dynamic_value(0x60000011) || dynamic_value(0x6fffe000);
}

bool is_same_build(const ElfFile& left, const ElfFile& right) {
  const auto code_size = [](const ElfFile& elf) {
    const ElfSection* text = elf.find_section(".text");
    return text != nullptr ? text->header.sh_size : 0;
  };
  return std::ranges::equal(left.build_id(), right.build_id()) &&
         code_size(left) == code_size(right);
}

}  // namespace kw
