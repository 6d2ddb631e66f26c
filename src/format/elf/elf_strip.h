// Removes the sections that `strip -s` removes, as part of an edit of an ELF file.
#pragma once

#include "format/elf/elf.h"
#include "format/file_edit.h"

namespace kw {

bool is_strippable(const ElfFile& elf, std::size_t index);
bool has_strippable_sections(const ElfFile& elf);

// Where the last byte that the loader reads ends: all that a stripped file keeps in place.
std::uint64_t loaded_size(const ElfFile& elf);

// Appends the unloaded sections that stay, and new section headers, to `edit`, which must keep
// loaded_size() bytes. Updates `elf.header`, which the caller then writes.
void strip_sections(const ByteSource& file, ElfFile& elf, FileEdit& edit);

}  // namespace kw
