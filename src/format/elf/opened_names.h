// The libraries that a binary may open by name while it runs, as far as its strings tell.
#pragma once

#include <set>
#include <string>

#include "format/elf/elf.h"

namespace kw {

struct OpenedNames {
  // File names such as libfoo.so.1, with `*` for a printf conversion.
  std::set<std::string> globs;
  // Whether it has a format that puts a number after a name, as cuDNN has.
  bool appends_versions = false;
};

// None unless the binary calls dlopen. Only .rodata is read, a piece at a time.
OpenedNames read_opened_names(const ByteSource& file, const ElfFile& elf);

}  // namespace kw
