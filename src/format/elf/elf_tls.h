// The thread-local data that a binary reaches at a fixed offset from the thread pointer.
//
// Such data must lie in the block that each thread gets at its start. For a library that is loaded
// later, that means the small reserve at the end of that block.
#pragma once

#include <string>
#include <vector>

#include "format/elf/elf.h"

namespace kw {

struct StaticTlsUse {
  bool own = false;
  // Variables of other libraries, whose whole segments must then be there too.
  std::vector<std::string> imported;
};

StaticTlsUse read_static_tls_use(const ByteSource& file, const ElfFile& elf);

}  // namespace kw
