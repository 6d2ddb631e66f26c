// Points a cell's build at its toolchain: the provided parts, another CPU, and the launcher.
#pragma once

#include "compile/inject/injection.h"
#include "matrix/cell/cell_tools.h"

namespace kw {

// `folder` is private to the cell. `backend` is the project's, and `settings` are given to it.
void select_toolchain(const EquippedCell& equipped, const fs::path& folder,
                      const std::string& backend, Variables& variables, Settings& settings);

// Where compress-kernels is set.
void ask_for_small_kernels(const Cell& cell, Variables& variables);

// For a test: lets the loader find those of native-requires that a wheel leaves to its user's
// system.
void stand_in_for_system_libraries(const EquippedCell& equipped, Variables& variables);

// Those that the toolchain makes necessary, beyond include-libraries.
std::vector<std::string> libraries_to_include(const EquippedCell& equipped);

// The toolkit as the build is to see it. For another CPU it is laid out in `folder`.
std::optional<ToolkitUse> toolkit_for_build(const EquippedCell& equipped, const fs::path& folder,
                                            const fs::path& site_packages);

// Sends each compile that is started with `variables` through the launcher. Call it last.
void enter_cell(cc::LauncherSettings settings, const fs::path& launcher,
                const std::optional<ToolkitUse>& use, Variables& variables);

}  // namespace kw
