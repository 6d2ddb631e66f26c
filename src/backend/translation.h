// CUDA sources in another vendor's language, as a copy in the build folder with the same names.
//
// Format 1 of `translated/NAME.keys` has a line "KEY path" for each file of the copy, where KEY is
// a digest of the translator and of the original.
#pragma once

#include <set>

#include "backend/build_folder.h"
#include "backend/target.h"

namespace kw {

// Translates those of `files` that changed; a copy is rewritten only if it comes out different.
// Returns the folder that stands for the project, relative to the build folder.
fs::path translate_sources(const BackendJob& job, const BuildTarget& target,
                           const BuildFolder& folder, const Extension& extension,
                           const std::set<fs::path>& files);

}  // namespace kw
