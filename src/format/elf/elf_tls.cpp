#include "format/elf/elf_tls.h"

#include <algorithm>
#include <set>

#include "format/elf/elf_symbols.h"

namespace kw {
namespace {

constexpr std::uint64_t relocations_at_once = 4096;

// The indexes of the symbols that initial-exec relocations name; 0 for the file's own data.
std::set<std::uint64_t> initial_exec_symbols(const ByteSource& file, const ElfFile& elf) {
  const std::uint32_t type =
      elf.header.e_machine == EM_X86_64 ? R_X86_64_TPOFF64 : R_AARCH64_TLS_TPREL;
  const std::uint64_t count = elf.dynamic_value(DT_RELASZ).value_or(0) / sizeof(Elf64_Rela);
  std::set<std::uint64_t> symbols;
  // The relative ones come first, and are most.
  for (std::uint64_t at = elf.dynamic_value(DT_RELACOUNT).value_or(0); at < count;
       at += relocations_at_once) {
    const std::uint64_t offset = elf.offset_of(*elf.dynamic_value(DT_RELA));
    for (const Elf64_Rela& relocation : file.read_array<Elf64_Rela>(
             offset + (at * sizeof(Elf64_Rela)), std::min(relocations_at_once, count - at))) {
      if (ELF64_R_TYPE(relocation.r_info) == type) symbols.insert(ELF64_R_SYM(relocation.r_info));
    }
  }
  return symbols;
}

}  // namespace

StaticTlsUse read_static_tls_use(const ByteSource& file, const ElfFile& elf) {
  // Linkers for x86-64 flag such a file. GNU ld for aarch64 does not.
  const bool may_use = elf.header.e_machine == EM_X86_64
                           ? (elf.dynamic_value(DT_FLAGS).value_or(0) & DF_STATIC_TLS) != 0
                           : elf.header.e_machine == EM_AARCH64;
  if (!may_use || !elf.dynamic_value(DT_RELA)) return {};
  const std::set<std::uint64_t> symbols = initial_exec_symbols(file, elf);
  if (symbols.empty()) return {};
  StaticTlsUse use{.own = symbols.contains(0)};
  std::uint64_t index = 0;
  for_each_dynamic_symbol(file, elf, [&](const ElfSymbol& symbol) {
    if (!symbols.contains(++index)) return;
    use.own |= symbol.defined;
    if (!symbol.defined) use.imported.emplace_back(symbol.name);
  });
  return use;
}

}  // namespace kw
