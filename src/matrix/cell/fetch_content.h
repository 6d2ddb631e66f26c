// Has CMake's FetchContent download each thing once, and keep it in the cache folder.
//
// Format 1 of the folder `fetched-1`, where KEY is a digest of the download's options:
//
//   KEY-ID/     the tree, before any patch. ID is the digest of its contents or of its commit, and
//   is
//               empty where the options leave no doubt. Its time is that of its last use
//   KEY.latest  the ID, a semicolon, and the run that last asked the server
//   KEY.lock    held while it is looked up or downloaded
#pragma once

#include "matrix/source/snapshot.h"

namespace kw {

class FetchContent {
 public:
  // `folder` is private to the cell. `trees` takes its copies of those that fetch-content names.
  FetchContent(const Settings& settings, const Snapshot& source, fs::path folder, fs::path trees);

  // Every CMake that `backend` starts with these variables then takes part. It must be installed.
  void hook_into(const std::string& backend, const std::map<std::string, std::string>& more_entries,
                 Variables& variables) const;
  // Once the build has run: for downloads that may be stale, and for trees that nothing asked for.
  std::vector<std::string> warnings() const;

 private:
  std::string initial_cache() const;

  const Settings& settings_;
  const Snapshot& source_;
  fs::path folder_;
  fs::path trees_;
};

fs::path fetched_folder(const fs::path& cache_dir);

}  // namespace kw
