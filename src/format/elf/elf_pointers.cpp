#include "format/elf/elf_pointers.h"

#include <algorithm>

#include "base/error.h"
#include "format/elf/elf_symbols.h"

namespace kw {

namespace {

bool has_address(const Elf64_Sym& symbol) {
  return symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
         ELF64_ST_TYPE(symbol.st_info) != STT_TLS && ELF64_ST_TYPE(symbol.st_info) != STT_SECTION;
}

}  // namespace

ElfPointers::ElfPointers(const ByteSource& file, const ElfFile& elf)
    : machine_(elf.header.e_machine), symbols_(read_dynamic_symbols(file, elf)) {
  if (const auto address = elf.dynamic_value(DT_VERSYM))
    versions_ = file.read_array<std::uint16_t>(elf.offset_of(*address), symbols_.size());
  const std::uint64_t size = elf.dynamic_value(DT_RELASZ).value_or(0);
  if (size > max_elf_table_size)
    throw Error("the ELF file is damaged", "it has absurdly many relocations");
  if (const auto address = elf.dynamic_value(DT_RELA); address && size != 0)
    relocations_ = file.read_array<Elf64_Rela>(elf.offset_of(*address), size / sizeof(Elf64_Rela));
}

bool ElfPointers::is_relative(const Elf64_Rela& relocation) const {
  return ELF64_R_TYPE(relocation.r_info) ==
         (machine_ == EM_X86_64 ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE);
}

std::optional<std::uint64_t> ElfPointers::target_of(const Elf64_Rela& relocation) const {
  if (is_relative(relocation)) return relocation.r_addend;
  const std::uint64_t index = ELF64_R_SYM(relocation.r_info);
  if (index >= symbols_.size() || !has_address(symbols_[index])) return std::nullopt;
  return symbols_[index].st_value + relocation.r_addend;
}

std::set<std::uint64_t> ElfPointers::targets_within(std::uint64_t from, std::uint64_t to) const {
  std::set<std::uint64_t> targets;
  const auto note = [&](std::uint64_t address) {
    if (address >= from && address < to) targets.insert(address);
  };
  for (const Elf64_Rela& relocation : relocations_) {
    if (const auto target = target_of(relocation)) note(*target);
  }
  for (const Elf64_Sym& symbol : symbols_) {
    if (has_address(symbol)) note(symbol.st_value);
  }
  return targets;
}

void ElfPointers::move(const std::map<std::uint64_t, std::uint64_t>& addresses) {
  const auto moved = [&](std::uint64_t address) {
    return addresses.contains(address) ? addresses.at(address) : address;
  };
  for (Elf64_Rela& relocation : relocations_) {
    const auto target = target_of(relocation);
    if (!target) continue;
    const std::uint64_t base = is_relative(relocation) ? 0 : moved(*target - relocation.r_addend);
    relocation.r_addend = static_cast<std::int64_t>(moved(*target) - base);
  }
  for (Elf64_Sym& symbol : symbols_) {
    if (!has_address(symbol) || !addresses.contains(symbol.st_value)) continue;
    symbol.st_value = moved(symbol.st_value);
    symbol.st_size = 0;
  }
}

void ElfPointers::import(const std::map<std::uint64_t, std::uint32_t>& names) {
  // No hash chain reaches the new symbols, and none need: they are never looked up here.
  std::map<std::uint64_t, std::uint64_t> indexes;
  for (const auto& [address, name] : names) {
    indexes[address] = symbols_.size();
    symbols_.push_back({.st_name = name, .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT)});
    if (!versions_.empty()) versions_.push_back(VER_NDX_GLOBAL);
  }
  const auto leading = relocations_.begin() + static_cast<std::ptrdiff_t>(leading_relative_count());
  for (Elf64_Rela& relocation : relocations_) {
    const auto target = target_of(relocation);
    if (!target || !indexes.contains(*target)) continue;
    relocation.r_info = ELF64_R_INFO(indexes.at(*target), address_relocation(machine_));
    relocation.r_addend = 0;
  }
  std::stable_partition(relocations_.begin(), leading,
                        [&](const Elf64_Rela& one) { return is_relative(one); });
}

std::uint64_t ElfPointers::leading_relative_count() const {
  return std::ranges::find_if(relocations_,
                              [&](const Elf64_Rela& one) { return !is_relative(one); }) -
         relocations_.begin();
}

std::uint32_t address_relocation(std::uint16_t machine) {
  return machine == EM_X86_64 ? R_X86_64_64 : R_AARCH64_ABS64;
}

bool has_packed_relocations(const ElfFile& elf) {
  constexpr std::int64_t dt_relr = 36;
  return elf.dynamic_value(dt_relr) || elf.dynamic_value(DT_REL) || elf.has_android_relocations();
}

}  // namespace kw
