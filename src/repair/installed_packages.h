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

  // `relative` is a path below site-packages. Nullptr if no package lists it.
  const InstalledPackage* owner(const std::string& relative) const;
  // The folders, below site-packages, that hold a library of this file name.
  std::set<std::string> folders_holding(const std::string& name) const;

 private:
  std::map<std::string, InstalledPackage> owners_;
};

// What follows the last site-packages or dist-packages folder in `path`.
std::optional<std::string> path_below_site_packages(const fs::path& path);

// Asks Python's, dpkg's, apk's and rpm's records, those of the system below `root`.
// Files that nobody owns are left out.
std::map<fs::path, InstalledPackage> find_owners(const std::set<fs::path>& files,
                                                 const fs::path& root);

}  // namespace kw
