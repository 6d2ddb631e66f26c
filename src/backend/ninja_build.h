// Brings a project's extensions up to date, with ninja.
#pragma once

#include <optional>

#include "backend/extension_steps.h"

namespace kw {

// Beside this program, or on PATH.
std::optional<fs::path> find_ninja(const Variables& variables);

// Returns the libraries' paths in the wheel. They lie in the build folder's `lib`.
std::vector<fs::path> build_extensions(StepContext context);

}  // namespace kw
