#include "check/merged_view.h"

#include <algorithm>

#include "base/text.h"
#include "format/elf/elf_symbols.h"
#include "format/wheel/install_path.h"
#include "format/zip/zip_member.h"

namespace kw {

namespace {

using UnitsBySymbol = std::map<std::string, DeviceUnit>;

// Leaves the library without device code of its own.
void lend_units(const Wheel& wheel, CheckedBinary& library, UnitsBySymbol& lent) {
  const MemberSource source(wheel.zip(), *library.entry, library.index);
  const std::vector<DeviceUnit> units = std::exchange(library.code.units, {});
  for_each_dynamic_symbol(source, library.elf, [&](const ElfSymbol& symbol) {
    if (!symbol.defined) return;
    const std::uint64_t offset = library.elf.offset_of(symbol.value);
    const auto unit = std::ranges::lower_bound(units, offset, {}, &DeviceUnit::offset);
    if (unit != units.end() && unit->offset == offset) lent.emplace(symbol.name, *unit);
  });
}

}  // namespace

std::vector<CheckedBinary> binaries_of_cell(const Wheel& wheel,
                                            const std::vector<CheckedBinary>& all,
                                            const MergedWheel& merged, const MergedCell& cell,
                                            Findings& findings) {
  std::vector<CheckedBinary> seen;
  std::map<std::string, std::string> wanted = cell.binaries;
  UnitsBySymbol lent;
  for (const CheckedBinary& binary : all) {
    if (const auto name = wanted.extract(without_version(binary.member))) {
      CheckedBinary& own = seen.emplace_back(binary);
      own.member = join_path(folder_of(binary.member), file_name_of(name.mapped()));
    } else if (std::ranges::count(merged.kernel_libraries, binary.member) != 0) {
      lend_units(wheel, seen.emplace_back(binary), lent);
    }
  }
  for (const auto& [stored, name] : wanted)
    findings.push_back(make_finding("merged-incomplete", name,
                                    format("{} lacks its copy, {}", cell.title(), stored)));
  for (CheckedBinary& binary : seen) {
    for (const Import& symbol : binary.imports) {
      if (lent.contains(symbol.name)) {
        binary.code.units.push_back(lent.at(symbol.name));
      } else if (symbol.name.starts_with(kernels_symbol_prefix)) {
        findings.push_back(make_finding("merged-incomplete", binary.member,
                                        "no library holds some of its kernels"));
      }
    }
  }
  return seen;
}

}  // namespace kw
