// A cell's part of build-dir: the backend's build folder, kept between runs.
//
// Format 1 is `build`, `tmp` and `lock`, and the file `state`. That has two lines: a digest of all
// that the build depended on but its source, and the source's. Without the same first line,
// `build` is emptied.
#pragma once

#include "matrix/record/inputs.h"

namespace kw {

class KeptBuildFolder {
 public:
  // Waits for any other run that uses it.
  explicit KeptBuildFolder(const fs::path& folder);

  const fs::path& root() const { return root_; }
  fs::path build() const { return root_ / "build"; }
  // For the cell's temporary files, since the launcher gives one folder's contents stable names.
  fs::path temp() const { return root_ / "tmp"; }

  // Removes whatever could be stale. False if nothing was left.
  bool prepare(Inputs inputs, const std::map<std::string, std::string>& packages,
               const fs::path& staged_source) const;

 private:
  fs::path root_;
  FileLock lock_;
};

// Gives the folder to a backend that has a setting for one, and to any other as a variable.
void name_build_folder(const fs::path& folder, const std::string& backend, Variables& variables,
                       Settings& settings);

}  // namespace kw
