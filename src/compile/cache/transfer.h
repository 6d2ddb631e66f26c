// The compile cache's entries as one file, for CI artifacts and machines without a network.
//
// Format 1 is a ZIP archive of stored members:
//
//   kernelwheel-cache   "1", a space, the number of entries, and a line feed
//   KEY                 a sealed entry (entry.h), named by its key in hex
#pragma once

#include "compile/cache/store.h"

namespace kw::cc {

// Each build calls it as it starts.
void note_start_of_run(const fs::path& store);

// Those that were used since the last build began, or all.
StoreContents export_entries(const fs::path& store, const fs::path& file, bool all);

// Throws, before anything is added, if any file is damaged. Returns what was new.
StoreContents import_entries(const LauncherSettings& settings, const std::vector<fs::path>& files);

}  // namespace kw::cc
