// Finds the table of settings in a project's files, and what was meant to be one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/document.h"

namespace kw {

struct ConfigFile {
  std::optional<Value> table;
  // A sentence for each file or table that has nearly the right name, and so is not read.
  std::vector<std::string> near_misses;
};

// [tool.kernelwheel] if the file has one, else its top level.
ConfigFile read_config_file(const fs::path& file);
// From pyproject.toml or kernelwheel.toml.
ConfigFile find_config_file(const fs::path& project);

}  // namespace kw
