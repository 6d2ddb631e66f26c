// The relocations and dynamic symbols that lead to addresses in an ELF file, and changing them.
#pragma once

#include <map>
#include <set>

#include "format/elf/elf.h"

namespace kw {

class ElfPointers {
 public:
  ElfPointers(const ByteSource& file, const ElfFile& elf);

  // Those of [from, to) that a relocation leads to, or that a symbol has.
  std::set<std::uint64_t> targets_within(std::uint64_t from, std::uint64_t to) const;

  // What led to a key now leads to its value.
  void move(const std::map<std::uint64_t, std::uint64_t>& addresses);
  // What led to a key now leads to a new undefined symbol. The value is its name's offset.
  void import(const std::map<std::uint64_t, std::uint32_t>& names);

  const std::vector<Elf64_Rela>& relocations() const { return relocations_; }
  // For DT_RELACOUNT.
  std::uint64_t leading_relative_count() const;
  const std::vector<Elf64_Sym>& symbols() const { return symbols_; }
  // Empty if the file has none.
  const std::vector<std::uint16_t>& versions() const { return versions_; }

 private:
  bool is_relative(const Elf64_Rela& relocation) const;
  std::optional<std::uint64_t> target_of(const Elf64_Rela& relocation) const;

  std::uint16_t machine_;
  std::vector<Elf64_Rela> relocations_;
  std::vector<Elf64_Sym> symbols_;
  std::vector<std::uint16_t> versions_;
};

// The relocation that stores a symbol's address.
std::uint32_t address_relocation(std::uint16_t machine);

// Whether the loader also fills in pointers that ElfPointers does not see, as DT_RELR's.
bool has_packed_relocations(const ElfFile& elf);

}  // namespace kw
