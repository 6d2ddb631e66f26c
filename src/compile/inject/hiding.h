// Keeps a build from finding, on its PATH, the compiler of a toolkit that is not its cell's.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace kw::cc {

// Puts a copy without them, made in `folder`, in the place of each entry that has such a program.
std::string path_without(const std::vector<std::string>& programs, const std::string& search_path,
                         const fs::path& folder);
// The entry that such a copy stands for; empty for any other folder.
fs::path folder_behind(const fs::path& copy);

}  // namespace kw::cc
