#include "release/device_section.h"

#include <algorithm>

#include "base/text.h"
#include "format/device/fatbin.h"
#include "format/device/offload_bundle.h"
#include "format/elf/elf_pointers.h"
#include "format/elf/elf_symbols.h"
#include "format/zip/zip_member.h"

namespace kw {

namespace {

std::string why_containers_are_fixed(const ByteSource& file, const CheckedBinary& binary,
                                     const DeviceSection& section) {
  const std::uint16_t machine = binary.elf.header.e_machine;
  if (binary.is_program()) return "it is a program";
  if (machine != EM_X86_64 && machine != EM_AARCH64) return "it is for another CPU";
  if (has_packed_relocations(binary.elf)) return "it has packed relocations";
  if (binary.has_device_link || !binary.code.relocatable.empty())
    return "it was compiled with -rdc";
  // Code that finds a container by its distance, and not by a pointer, would be left behind.
  const auto starts = collect(section.containers, &DeviceSection::Container::address);
  const auto targets =
      ElfPointers(file, binary.elf).targets_within(section.address, section.address + section.size);
  return std::ranges::equal(starts, targets)
             ? ""
             : "it reaches its device code by other means than one pointer to each file's";
}

}  // namespace

std::optional<DeviceSection> device_section_of(const Wheel& wheel, const CheckedBinary& binary) {
  const std::vector<DeviceUnit>& units = binary.code.units;
  if (units.empty() || !binary.code.unread.empty()) return std::nullopt;
  const bool is_fatbin = units.front().format == DeviceFormat::fatbin;
  const ElfSection* found = binary.elf.find_section(is_fatbin ? ".nv_fatbin" : ".hip_fatbin");
  const Elf64_Shdr& header = found->header;
  if (units.front().offset != header.sh_offset ||
      std::ranges::any_of(units, [&](const DeviceUnit& unit) {
        return unit.offset - header.sh_offset >= header.sh_size;
      }))
    return std::nullopt;

  DeviceSection section{found->name, header.sh_size, header.sh_addr,
                        is_fatbin ? 8 : bundle_alignment};
  for (std::size_t i = 0; i < units.size(); ++i) {
    const std::uint64_t end =
        i + 1 < units.size() ? units[i + 1].offset : header.sh_offset + header.sh_size;
    section.containers.push_back(
        {&units[i], end - units[i].offset, header.sh_addr + (units[i].offset - header.sh_offset)});
  }
  const MemberSource file(wheel.zip(), *binary.entry, binary.index);
  section.why_fixed = why_containers_are_fixed(file, binary, section);
  for_each_dynamic_symbol(file, binary.elf, [&](const ElfSymbol& symbol) {
    // Some versions of clang export each bundle, though only its own file uses it.
    section.is_exported |= symbol.defined && symbol.value - section.address < section.size &&
                           !symbol.name.starts_with("__hip_fatbin");
  });
  return section;
}

Splice bytes_of_binary(const Wheel& wheel, const CheckedBinary& binary) {
  return splice_of(wheel.zip(), *binary.entry, binary.index);
}

Contents read_sound_contents(const fs::path& wheel) {
  Findings findings;
  Contents contents = read_contents(wheel, findings);
  for (const Finding& finding : findings) {
    // Test data may be a broken ELF file on purpose.
    if (finding.code == "elf-damaged" && !contains(finding.member, ".so")) continue;
    throw Error(format("{} is damaged", wheel), format("{}: {}", finding.member, finding.message),
                finding.hint);
  }
  return contents;
}

}  // namespace kw
