#include "format/elf/static_archive.h"

#include <ar.h>

#include "base/error.h"
#include "base/text.h"
#include "format/elf/elf.h"

namespace kw {
namespace {

using Names = std::set<std::string, std::less<>>;

void edit_symbol(Elf64_Sym& symbol, bool is_imported) {
  if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL || symbol.st_shndx == SHN_UNDEF) return;
  if (is_imported && ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT) {
    const int type = ELF64_ST_TYPE(symbol.st_info) == STT_TLS ? STT_TLS : STT_NOTYPE;
    symbol = {.st_name = symbol.st_name,
              .st_info = static_cast<unsigned char>(ELF64_ST_INFO(STB_GLOBAL, type))};
  } else {
    symbol.st_other = (symbol.st_other & ~ELF64_ST_VISIBILITY(0xFF)) | STV_HIDDEN;
  }
}

void edit_object(std::string& archive, std::uint64_t start, const ByteSource& object,
                 const Names& imported) {
  const auto header = object.read_record<Elf64_Ehdr>(0);
  const auto sections = object.read_array<Elf64_Shdr>(header.e_shoff, header.e_shnum);
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB) continue;
    require_range(table.sh_link, 1, sections.size());
    const Elf64_Shdr& names = sections[table.sh_link];
    const ByteBuffer strings = object.read_bytes(names.sh_offset, names.sh_size);
    auto symbols = object.read_array<Elf64_Sym>(table.sh_offset, table.sh_size / sizeof(Elf64_Sym));
    for (Elf64_Sym& symbol : symbols)
      edit_symbol(symbol, imported.contains(string_at(strings, symbol.st_name)));
    const Bytes edited = bytes_of_records(std::span<const Elf64_Sym>(symbols));
    std::copy(edited.begin(), edited.end(), &archive[start + table.sh_offset]);
  }
}

}  // namespace

std::string with_symbols_imported(std::string archive, const Names& imported) {
  if (!archive.starts_with(ARMAG)) throw Error("it is not a static library");
  const MemorySource whole(bytes_of(archive));
  for (std::uint64_t at = SARMAG; at < archive.size();) {
    const auto header = whole.read_record<ar_hdr>(at);
    const auto size = parse_number(trim({header.ar_size, sizeof header.ar_size}));
    if (!size) throw Error("the static library is damaged", "a member has no size");
    at += sizeof header;
    const SliceSource member(whole, at, *size);
    if (const auto identity = identify_elf(member); identity && identity->is_64_bit_little_endian)
      edit_object(archive, at, member, imported);
    at += *size + (*size % 2);
  }
  return archive;
}

}  // namespace kw
