// Which of a project's files go into its wheel, and where.
#pragma once

#include <map>
#include <string>

#include "base/file.h"
#include "model/config/backend_settings.h"

namespace kw {

// Each file's path in the project, by its path in the wheel.
using PackageFiles = std::map<std::string, fs::path>;

// The Python files of its packages, and its package-data.
PackageFiles find_package_files(const fs::path& project, const std::string& distribution,
                                const BackendSettings& settings);

}  // namespace kw
