#include "check/elf_structure.h"

#include "base/text.h"
#include "format/wheel/install_path.h"

namespace kw {
void check_elf_structure(const CheckedBinary& binary, Findings& findings) {
  const ElfFile& elf = binary.elf;
  const auto add = [&](FindingCode code, const std::string& message) {
    findings.push_back(make_finding(code, binary.member, message));
  };
  if (const std::string fault = layout_fault(binary); !fault.empty()) {
    add("elf-damaged", fault);
    return;
  }
  constexpr std::uint64_t large_page = 0x10000;
  if (elf.header.e_machine == EM_AARCH64 &&
      (!maps_with(elf, large_page) || elf.find_segment(PT_LOAD)->p_align < large_page)) {
    add("page-size", "its segments are aligned for pages smaller than 64 KiB");
  }
  if (!binary.is_program() && wants_executable_stack(elf)) {
    add("executable-stack", "it asks for an executable stack, so glibc 2.41 and later refuse it");
  }
  if (elf.dynamic_value(DT_TEXTREL) ||
      (elf.dynamic_value(DT_FLAGS).value_or(0) & DF_TEXTREL) != 0) {
    add("text-relocations", "it has relocations in its code");
  }
  std::vector<std::string> outside;
  for (const std::string& entry : elf.run_path()) {
    if (!after_origin(entry)) outside.push_back(entry.empty() ? "the working folder" : entry);
  }
  if (outside.empty()) return;
  findings.push_back(
      make_finding("run-path-outside", binary.member, "its run path names " + join(outside, ", "))
          .caused_by("no repair"));
}

}  // namespace kw
