#include "loader/binary.h"

#include <algorithm>

#include "base/text.h"
#include "format/wheel/install_path.h"

namespace kw {
namespace {

constexpr std::uint64_t small_page = 0x1000;
// Sizes are cut to this, so that sums cannot overflow.
constexpr std::uint64_t beyond_any_reserve = std::uint64_t{1} << 40;

// glibc makes sure that an older release, which would pass over them, cannot load the file.
bool hides_packed_relocations(const ElfFile& elf) {
  return elf.dynamic_value(DT_RELR) && !elf.version_needs.empty() &&
         std::ranges::count(elf.needed, "libc.so.6") != 0 &&
         std::ranges::count(elf.version_needs, "GLIBC_ABI_DT_RELR", &ElfVersionNeed::version) == 0;
}

}  // namespace

bool CheckedBinary::is_program() const {
  return elf.header.e_type == ET_EXEC ||
         (elf.dynamic_value(DT_FLAGS_1).value_or(0) & DF_1_PIE) != 0;
}

std::string CheckedBinary::stem() const {
  const std::string name = file_name_of(member);
  return name.substr(0, name.find('.'));
}

bool CheckedBinary::is_module() const {
  // A package's __init__ may be a module, and then has the package's name.
  const std::string name = stem() == "__init__" ? file_name_of(folder_of(member)) : stem();
  return member.ends_with(".so") && std::ranges::count(modules, name) != 0;
}

bool maps_with(const ElfFile& elf, std::uint64_t page) {
  return std::ranges::all_of(elf.segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type != PT_LOAD || (segment.p_vaddr - segment.p_offset) % page == 0;
  });
}

std::string layout_fault(const CheckedBinary& binary) {
  const ElfFile& elf = binary.elf;
  const std::uint64_t size = binary.entry->size;
  std::vector<Elf64_Phdr> loads = elf.segments;
  std::erase_if(loads, [](const Elf64_Phdr& segment) { return segment.p_type != PT_LOAD; });
  if (loads.empty()) return "it has no loadable segment";
  if (!maps_with(elf, small_page)) return "a segment's address and offset are not page-aligned";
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

std::uint64_t static_tls_after(std::uint64_t used, const ElfFile& elf) {
  const Elf64_Phdr* segment = elf.find_segment(PT_TLS);
  if (segment == nullptr) return used;
  if (segment->p_align > static_tls_alignment) return used + beyond_any_reserve;
  return align_up(used + std::min(segment->p_memsz, beyond_any_reserve),
                  std::max<std::uint64_t>(segment->p_align, 1));
}

std::string describe_static_tls(const ElfFile& elf) {
  const Elf64_Phdr& segment = *elf.find_segment(PT_TLS);
  return format(
      "it has {} bytes of thread-local data{} that must lie in the static TLS block",
      segment.p_memsz,
      segment.p_align > static_tls_alignment
          ? format(", aligned to {} where {} is the most,", segment.p_align, static_tls_alignment)
          : "");
}

}  // namespace kw
