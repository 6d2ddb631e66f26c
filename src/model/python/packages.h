// The packages installed in an environment, read from their .dist-info folders.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/python/requirement.h"

namespace kw {

struct PythonPackage {
  // Canonical.
  std::string name;
  Version version;
  fs::path dist_info;

  std::vector<Requirement> requirements() const;
  // As its RECORD lists them, from the folder that holds `dist_info`. None if that is damaged.
  std::vector<std::string> files() const;
};

// By canonical name. A package in an earlier folder hides one in a later folder.
using InstalledPackages = std::map<std::string, PythonPackage>;
InstalledPackages list_packages(const std::vector<fs::path>& folders);

// The installed packages that `name` requires on Linux, directly or not.
std::set<std::string> packages_brought_by(const std::string& name,
                                          const InstalledPackages& packages);
// A line for each package, which changes when it is replaced, even by the same version.
std::string describe_packages(const InstalledPackages& packages);

}  // namespace kw
