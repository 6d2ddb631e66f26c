// What a cell needs in order to build with kernelwheel's own backend.
#pragma once

#include "matrix/cell/cell_tools.h"

namespace kw {

// Makes `import kernelwheel.backend` lead to this very program, if the project asks for it. Call it
// after enter_cell(). `folder` is private to the cell, and `temp` is its TMPDIR.
void provide_own_backend(const Project& project, const Cell& cell, const fs::path& folder,
                         const fs::path& temp, Variables& variables);

}  // namespace kw
