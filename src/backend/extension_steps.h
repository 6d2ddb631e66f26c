// The commands that compile and link one extension.
#pragma once

#include <optional>

#include "backend/bindings.h"
#include "backend/ninja_file.h"

namespace kw {

// Every step depends on this file of the build folder, which changes with the compilers.
constexpr const char* toolchain_stamp = "toolchain.txt";

struct StepContext {
  const BackendJob& job;
  const BuildTarget& target;
  const BuildFolder& folder;
  const Bindings& bindings;
  bool editable = false;
  // Chosen when the first extension needs them.
  std::optional<std::vector<GpuArch>> archs;
};

struct ExtensionSteps {
  // Its path in the wheel. It is made in the build folder's `lib`.
  fs::path file;
  std::vector<BuildStep> steps;
  // The project's files that it may read.
  std::set<fs::path> project_files;
};

// Translates the sources, where the vendor needs that. Nothing if none is for this vendor.
std::optional<ExtensionSteps> plan_extension(StepContext& context, const Extension& extension);

}  // namespace kw
