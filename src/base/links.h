// Making symbolic links, and the folders that hold them.
#pragma once

#include "base/file.h"

namespace kw {

// Does nothing if `link` exists.
void make_link(const fs::path& target, const fs::path& link);
void replace_link(const fs::path& target, const fs::path& link);

// Links each file of `from` into `folder`, and libfoo.so.1 also as the libfoo.so that a linker
// looks for and NVIDIA's PyPI packages lack. The first of a name stays.
void link_libraries(const fs::path& from, const fs::path& folder);

}  // namespace kw
