// Unpacks an sdist, unless it is over the limits.
#pragma once

#include "base/file.h"

namespace kw {

// Into the empty `folder`. Returns the project's folder in that.
fs::path unpack_sdist(const fs::path& sdist, const fs::path& folder);

}  // namespace kw
