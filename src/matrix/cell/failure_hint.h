// What to do about the first error of a project's build.
#pragma once

#include <string>

#include "base/file.h"

namespace kw {

// Empty if nothing is known. `toolkit` is empty for a cell without one.
std::string hint_for_failure(const std::string& error, const fs::path& project,
                             const fs::path& toolkit);

}  // namespace kw
