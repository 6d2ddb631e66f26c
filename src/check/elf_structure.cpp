#include "check/elf_structure.h"

#include <algorithm>

#include "base/text.h"
#include "format/wheel/install_path.h"

namespace kw {
namespace {

constexpr std::uint64_t small_page = 0x1000;
constexpr std::uint64_t large_page = 0x10000;

std::vector<Elf64_Phdr> loaded_segments(const ElfFile& elf) {
  std::vector<Elf64_Phdr> loads = elf.segments;
  std::erase_if(loads, [](const Elf64_Phdr& segment) { return segment.p_type != PT_LOAD; });
  return loads;
}

bool maps_with(const std::vector<Elf64_Phdr>& loads, std::uint64_t page) {
  return std::ranges::all_of(
      loads, [&](const Elf64_Phdr& load) { return (load.p_vaddr - load.p_offset) % page == 0; });
}

// glibc makes sure that an older release, which would pass over them, cannot load the file.
bool hides_packed_relocations(const ElfFile& elf) {
  return elf.dynamic_value(DT_RELR) && !elf.version_needs.empty() &&
         std::ranges::count(elf.needed, "libc.so.6") != 0 &&
         std::ranges::count(elf.version_needs, "GLIBC_ABI_DT_RELR", &ElfVersionNeed::version) == 0;
}

}  // namespace

std::string layout_fault(const CheckedBinary& binary) {
  const ElfFile& elf = binary.elf;
  const std::uint64_t size = binary.entry->size;
  const std::vector<Elf64_Phdr> loads = loaded_segments(elf);
  if (loads.empty()) return "it has no loadable segment";
  if (!maps_with(loads, small_page)) return "a segment's address and offset are not page-aligned";
  if (!std::ranges::is_sorted(loads, {}, &Elf64_Phdr::p_vaddr))
    return "its segments are out of order";
  for (const Elf64_Phdr& load : loads) {
    if (load.p_filesz > size || (load.p_filesz != 0 && load.p_offset > size - load.p_filesz)) {
      return "a segment reaches past the end of the file";
    }
  }
  if (elf.has_android_relocations()) return "its relocations are packed in Android's way";
  if (hides_packed_relocations(elf)) {
    return "it has packed relocations but does not need GLIBC_ABI_DT_RELR, which linking with -z "
           "pack-relative-relocs adds";
  }
  if (binary.is_program())
    return binary.is_module() ? "it is a program, which cannot be imported" : "";
  if (elf.dynamic.empty()) return "it has no dynamic section";
  if ((elf.dynamic_value(DT_FLAGS_1).value_or(0) & DF_1_NOOPEN) != 0)
    return "it was linked with -z nodlopen";
  for (const ElfVersionNeed& need : elf.version_needs) {
    if (std::ranges::count(elf.needed, need.library) == 0) {
      return format("it needs versions of {}, which it does not link", need.library);
    }
  }
  return {};
}

bool wants_executable_stack(const ElfFile& elf) {
  const Elf64_Phdr* stack = elf.find_segment(PT_GNU_STACK);
  // On x86-64, saying nothing asks for one.
  return stack != nullptr ? (stack->p_flags & PF_X) != 0 : elf.header.e_machine == EM_X86_64;
}

void check_elf_structure(const CheckedBinary& binary, Findings& findings) {
  const ElfFile& elf = binary.elf;
  const auto add = [&](FindingCode code, const std::string& message) {
    findings.push_back(make_finding(code, binary.member, message));
  };
  if (const std::string fault = layout_fault(binary); !fault.empty()) {
    add("elf-damaged", fault);
    return;
  }
  const std::vector<Elf64_Phdr> loads = loaded_segments(elf);
  if (elf.header.e_machine == EM_AARCH64 &&
      (!maps_with(loads, large_page) || loads.front().p_align < large_page)) {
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
