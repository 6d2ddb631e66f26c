// Points a cell's build at the parts of its toolchain that were provided, and at another CPU.
#pragma once

#include "matrix/cell/cell_tools.h"

namespace kw {

// `folder` is private to the cell. `backend` is the project's, and `settings` are given to it.
void select_toolchain(const EquippedCell& equipped, const fs::path& folder,
                      const std::string& backend, Variables& variables, Settings& settings);

// Those that the toolchain makes necessary, beyond include-libraries.
std::vector<std::string> libraries_to_include(const EquippedCell& equipped);

// The CUDA toolkit that the build is to see; nothing for a cell of another vendor.
std::optional<fs::path> cuda_root_for_build(const EquippedCell& equipped, const fs::path& folder,
                                            const fs::path& site_packages);

}  // namespace kw
