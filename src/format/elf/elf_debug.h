// The debug information of an ELF file.
#pragma once

#include "base/file.h"
#include "format/elf/elf.h"

namespace kw {

std::uint64_t debug_size(const ElfFile& elf);

// What a debugger needs beside the stripped file, as `objcopy --only-keep-debug` writes it: all
// sections keep their numbers and addresses, and the loaded ones but for notes lose their bytes.
void write_debug_file(const ByteSource& file, const ElfFile& elf, const File& out);

}  // namespace kw
