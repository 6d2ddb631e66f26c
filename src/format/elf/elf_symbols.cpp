#include "format/elf/elf_symbols.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace kw {
namespace {

constexpr std::uint64_t max_symbols = max_elf_table_size / sizeof(Elf64_Sym);
constexpr std::uint16_t version_index_mask = 0x7FFF;  // the top bit hides a version

// DT_GNU_HASH has no count: the last symbol ends the chain of the bucket that starts latest.
std::uint64_t count_from_gnu_hash(const ByteSource& file, std::uint64_t offset) {
  struct Header {
    std::uint32_t bucket_count;
    std::uint32_t first_hashed;
    std::uint32_t bloom_words;
    std::uint32_t bloom_shift;
  };
  const auto header = file.read_record<Header>(offset);
  if (header.bucket_count == 0 || header.bucket_count > max_symbols) return header.first_hashed;
  const std::uint64_t buckets = offset + sizeof header + (std::uint64_t{8} * header.bloom_words);
  const std::uint64_t chains = buckets + (std::uint64_t{4} * header.bucket_count);
  std::uint64_t last =
      std::ranges::max(file.read_array<std::uint32_t>(buckets, header.bucket_count));
  if (last < header.first_hashed) return header.first_hashed;
  while (last < max_symbols &&
         file.read_record<std::uint32_t>(chains + (4 * (last - header.first_hashed))) % 2 == 0) {
    ++last;
  }
  return last + 1;
}

std::uint64_t count_symbols(const ByteSource& file, const ElfFile& elf) {
  for (const ElfSection& section : elf.sections) {
    if (section.header.sh_type == SHT_DYNSYM) return section.header.sh_size / sizeof(Elf64_Sym);
  }
  if (const auto hash = elf.dynamic_value(DT_HASH)) {
    return file.read_record<std::uint32_t>(elf.offset_of(*hash) + 4);
  }
  const auto hash = elf.dynamic_value(DT_GNU_HASH);
  return hash ? count_from_gnu_hash(file, elf.offset_of(*hash)) : 0;
}

}  // namespace

std::vector<Elf64_Sym> read_dynamic_symbols(const ByteSource& file, const ElfFile& elf) {
  const auto table = elf.dynamic_value(DT_SYMTAB);
  if (!table) return {};
  const std::uint64_t count = count_symbols(file, elf);
  if (count > max_symbols) throw Error("the ELF file is damaged", "it has absurdly many symbols");
  return file.read_array<Elf64_Sym>(elf.offset_of(*table), count);
}

void for_each_dynamic_symbol(const ByteSource& file, const ElfFile& elf,
                             const std::function<void(const ElfSymbol&)>& visit) {
  const std::vector<Elf64_Sym> symbols = read_dynamic_symbols(file, elf);
  const std::size_t count = symbols.size();
  if (count == 0) return;
  const ByteBuffer strings = read_dynamic_strings(file, elf);
  std::vector<std::uint16_t> version_indexes(count);
  if (const auto address = elf.dynamic_value(DT_VERSYM)) {
    version_indexes = file.read_array<std::uint16_t>(elf.offset_of(*address), count);
  }

  std::map<std::uint16_t, std::pair<std::string_view, std::string_view>> versions;
  for (const auto& definition : elf.version_definitions) {
    if (!definition.is_base) versions[definition.index] = {definition.version, {}};
  }
  for (const auto& need : elf.version_needs) versions[need.index] = {need.version, need.library};

  for (std::size_t i = 1; i < count; ++i) {
    const auto& [version, library] = versions[version_indexes[i] & version_index_mask];
    visit({.name = string_at(strings, symbols[i].st_name),
           .version = version,
           .library = library,
           .type = static_cast<std::uint8_t>(ELF64_ST_TYPE(symbols[i].st_info)),
           .binding = static_cast<std::uint8_t>(ELF64_ST_BIND(symbols[i].st_info)),
           .defined = symbols[i].st_shndx != SHN_UNDEF,
           .value = symbols[i].st_value});
  }
}

}  // namespace kw
