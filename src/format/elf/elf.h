// What an ELF file says about how it is loaded: segments, sections, libraries, versions, symbols.
//
// Only the tables are read, never the code, so memory does not grow with the file. The dynamic
// tables are found as the loader finds them, through segments, so section headers may be absent.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/byte_source.h"

namespace kw {

// The part of the header that is laid out alike in every kind of ELF file.
struct ElfIdentity {
  std::uint16_t type = ET_NONE;
  std::uint16_t machine = EM_NONE;
  bool is_64_bit_little_endian = false;  // the only kind that read_elf takes

  // An executable or shared library, as opposed to an object file or a core dump.
  bool is_loadable() const { return type == ET_DYN || type == ET_EXEC; }
};

inline constexpr std::size_t elf_identity_size = 20;

// Nothing unless `head`, the first elf_identity_size bytes of a file or more, starts an ELF file.
std::optional<ElfIdentity> identify_elf(Bytes head);
std::optional<ElfIdentity> identify_elf(const ByteSource& file);

struct ElfSection {
  std::string name;
  Elf64_Shdr header{};  // SliceSource(file, sh_offset, sh_size) reads the contents
};

// One version, such as GLIBC_2.34, that is needed from one library.
struct ElfVersionNeed {
  std::string library;
  std::string version;
  std::uint16_t index = 0;  // how symbols refer to it
  bool weak = false;
  std::uint64_t record_offset = 0;  // of the library's Elf64_Verneed
};

struct ElfVersionDefinition {
  std::string version;
  std::uint16_t index = 0;
  bool is_base = false;  // the entry that names the file itself
};

struct ElfNote {
  std::string owner;
  std::uint32_t type = 0;
  ByteBuffer description;
};

struct ElfFile {
  Elf64_Ehdr header{};
  std::vector<Elf64_Phdr> segments;
  std::vector<ElfSection> sections;
  std::vector<Elf64_Dyn> dynamic;  // without the closing DT_NULL
  std::vector<ElfNote> notes;

  std::optional<std::string> interpreter;
  std::optional<std::string> soname;
  std::vector<std::string> needed;
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  std::vector<ElfVersionNeed> version_needs;
  std::vector<ElfVersionDefinition> version_definitions;

  const Elf64_Phdr* find_segment(std::uint32_t type) const;
  const ElfSection* find_section(std::string_view name) const;
  std::optional<std::uint64_t> dynamic_value(std::int64_t tag) const;
  // Where a loaded address lies in the file. Throws if nowhere.
  std::uint64_t offset_of(std::uint64_t address) const;
  // The entries that the loader searches: DT_RUNPATH's if there is one, else DT_RPATH's.
  std::vector<std::string> run_path() const;
  // The bits of a GNU property such as GNU_PROPERTY_X86_ISA_1_NEEDED; 0 when it is absent.
  std::uint32_t x86_64_property(std::uint32_t type) const;
  // The x86-64 level, 2 to 4, that the file declares it needs; 1 when it declares none.
  int x86_64_level() const;
  // Empty if the linker wrote none.
  Bytes build_id() const;
  // Android's packed relocations, which glibc and musl pass over without a word.
  bool has_android_relocations() const;
};

// Copies of one library may differ in their run paths and names: CMake rewrites those on
// installing, and repair tools on bundling. Without build ids this is only a likeness.
bool is_same_build(const ElfFile& left, const ElfFile& right);

// Throws Error on a damaged file, or on one that is not 64-bit little-endian.
ElfFile read_elf(const ByteSource& file);

// The dynamic string table.
ByteBuffer read_dynamic_strings(const ByteSource& file, const ElfFile& elf);

// The NUL-terminated string at `offset` of a string table.
std::string_view string_at(Bytes table, std::uint64_t offset);

// The largest table (strings, symbols, notes) that is read into memory.
inline constexpr std::uint64_t max_elf_table_size = std::uint64_t{128} << 20;

}  // namespace kw
