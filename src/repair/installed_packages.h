// Which installed package a library on this machine belongs to.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/file.h"

namespace kw {

struct InstalledPackage {
  std::string name;
  std::string version;
  std::string purl;  // its package URL, such as pkg:deb/debian/libnuma1@2.0.16-1
};

// The shared libraries that the RECORD files of one site-packages folder list.
class PackageLibraries {
 public:
  explicit PackageLibraries(const fs::path& site_packages);

  // `relative` is a path from site-packages, as RECORD has it. Nullptr if no package lists it.
  const InstalledPackage* owner(const std::string& relative) const;
  // The folders, from site-packages, that hold a library of this file name.
  std::set<std::string> folders_holding(const std::string& name) const;

 private:
  std::map<std::string, InstalledPackage> owners_;
};

// The install path of a folder of this machine that is part of a Python environment: one below any
// site-packages, or below the lib folder of a virtual environment, or of the conda environment that
// `site_packages` is in.
std::optional<std::string> place_in_environment(const fs::path& folder,
                                                const std::optional<fs::path>& site_packages);

// Asks Python's, dpkg's, apk's and rpm's records, those of the system below `root`.
// Files that nobody owns are left out.
std::map<fs::path, InstalledPackage> find_owners(const std::set<fs::path>& files,
                                                 const fs::path& root);

}  // namespace kw
