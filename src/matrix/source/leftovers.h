// Tells what earlier builds left in a source tree from what belongs to the project.
#pragma once

#include "base/file.h"

namespace kw {

// `tracked`: git tracks it, or something in it, so only unmistakable leftovers count.
bool is_leftover_folder(const fs::path& folder, bool tracked);
bool is_leftover_file(const fs::path& file, bool tracked);

}  // namespace kw
