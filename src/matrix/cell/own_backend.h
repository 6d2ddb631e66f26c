// What a cell needs in order to build with kernelwheel's own backend, and for other GPU vendors.
#pragma once

#include "matrix/cell/cell_tools.h"

namespace kw {

// Points a ROCm, DTK or MUSA cell's build and tests at its toolkit and its architectures.
Variables with_vendor_toolkit(const EquippedCell& equipped, Variables variables);

// Makes `import kernelwheel.backend` lead to this very program, if the project asks for it. Call it
// after inject_launcher(). `folder` is private to the cell, and `temp` is its TMPDIR.
void provide_own_backend(const Project& project, const fs::path& config_file, const Cell& cell,
                         const fs::path& folder, const fs::path& temp, Variables& variables);

}  // namespace kw
