// Changes an ELF file's library names and run path, or strips it, without moving its code.
//
// Names that do not fit go into a new loadable segment at the end. Everything between the first
// and the last few kilobytes keeps its place, so a wheel's compressed blocks can be reused.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/elf/elf.h"
#include "format/file_edit.h"

namespace kw {

struct ElfChanges {
  std::optional<std::string> soname;
  std::map<std::string, std::string> renamed_libraries;
  std::set<std::string> removed_libraries;
  // Replaces both kinds with one DT_RPATH, which LD_LIBRARY_PATH cannot override.
  std::optional<std::vector<std::string>> run_path;
  // Drops the symbol table and debug information, as `strip -s` does.
  bool strip = false;

  std::vector<std::string> added_libraries;
  // Searched last. The kind of run path stays.
  std::vector<std::string> more_run_path;
  // The pointers to each address get another address, or that of another library's symbol.
  std::map<std::uint64_t, std::uint64_t> moved_addresses;
  std::map<std::uint64_t, std::string> imported_addresses;
  // Leaves an unused program header, for replace_section().
  bool spare_segment = false;

  bool changes_names() const {
    return soname || run_path || !renamed_libraries.empty() || !removed_libraries.empty() ||
           !added_libraries.empty() || !more_run_path.empty() || !moved_addresses.empty() ||
           !imported_addresses.empty() || spare_segment;
  }
  bool empty() const { return !changes_names() && !strip; }
};

FileEdit patch_elf(const ByteSource& file, const ElfFile& elf, const ElfChanges& changes);

}  // namespace kw
