// Gives each cell a source of its own to write in: a copy of the snapshot, or a mount over one copy
// that all the cells share. Hard links would not do, as a build may write into any file.
#pragma once

#include <mutex>
#include <optional>

#include "base/overlay_mount.h"
#include "base/scratch.h"
#include "matrix/source/snapshot.h"

namespace kw {

class Staging {
 public:
  // For `cells` that are built here. A shared copy goes below `parent`. Call it while the process
  // has one thread.
  Staging(const Snapshot& snapshot, const Settings& settings, std::size_t cells,
          const fs::path& parent);

 private:
  friend class StagedSource;

  // Makes the shared copy, if the cells get mounts. Any thread may call it, and waits for that.
  void prepare();

  const Snapshot& snapshot_;
  const bool is_exact_;
  std::optional<Scratch> shared_;
  std::mutex mutex_;
  bool is_prepared_ = false;
};

// A mount is seen only by the thread that made it, which must do nothing but this cell's work.
class StagedSource {
 public:
  // Both folders are new. `changes` is needed beside `root` for as long as this lives.
  StagedSource(Staging& staging, fs::path root, fs::path changes);

  // Leaves plain files at the root, for a person to look at after the run. Never throws.
  void keep();

 private:
  const Snapshot& snapshot_;
  fs::path root_;
  fs::path changes_;
  std::optional<OverlayMount> mount_;
};

}  // namespace kw
