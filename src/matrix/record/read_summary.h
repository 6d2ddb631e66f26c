// Reads a cell's build-record.json for `release`.
#pragma once

#include "base/file.h"
#include "model/build_summary.h"

namespace kw {

// Nothing for a folder that `build` did not write. Throws if the record is damaged or newer.
std::optional<BuildSummary> read_build_summary(const fs::path& folder);

}  // namespace kw
