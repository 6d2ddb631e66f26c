// Finds the files above a project's folder that its build names, where no checkout bounds it.
#pragma once

#include <vector>

#include "base/file.h"

namespace kw {

// The existing paths outside `project` that a build script or an #include in `file` leads to.
std::vector<fs::path> outside_references(const fs::path& file, const fs::path& project);

}  // namespace kw
