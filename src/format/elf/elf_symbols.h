// The dynamic symbols of an ELF file, with their versions.
#pragma once

#include <functional>
#include <string_view>

#include "format/elf/elf.h"

namespace kw {

// The views last only for the visit: a large library has megabytes of names.
struct ElfSymbol {
  std::string_view name;
  std::string_view version;  // empty when unversioned
  std::string_view library;  // the library that an undefined symbol's version is needed from
  std::uint8_t type = STT_NOTYPE;
  std::uint8_t binding = STB_LOCAL;
  bool defined = false;
  std::uint64_t value = 0;
};

// As they lie, the null symbol included.
std::vector<Elf64_Sym> read_dynamic_symbols(const ByteSource& file, const ElfFile& elf);

void for_each_dynamic_symbol(const ByteSource& file, const ElfFile& elf,
                             const std::function<void(const ElfSymbol&)>& visit);

}  // namespace kw
