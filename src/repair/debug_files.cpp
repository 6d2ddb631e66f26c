#include "repair/debug_files.h"

#include "base/links.h"
#include "base/text.h"
#include "format/elf/elf_debug.h"
#include "format/zip/zip_member.h"

namespace kw {

void write_debug_files(const Wheel& wheel, const Survey& survey, const RepairPlan& plan,
                       const fs::path& folder) {
  for (const BinaryPlan& step : plan.binaries) {
    const Binary& binary = *step.binary;
    if (!step.changes.strip || !binary.entry) continue;
    const fs::path name = step.member + ".debug";
    make_folders((folder / name).parent_path());
    AtomicFile out(folder / name);
    write_debug_file(MemberSource(wheel.zip(), wheel.zip().entries()[*binary.entry],
                                  survey.scans[*binary.entry].index),
                     binary.elf, out.file());
    out.commit();
    std::string id;
    for (const std::uint8_t byte : binary.elf.build_id()) id += format("{:02x}", byte);
    if (id.size() > 2)
      make_link("../.." / name, folder / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
  }
}

}  // namespace kw
