#include "matrix/source/staging.h"

#include <unistd.h>

#include <future>

#include "matrix/source/git_twin.h"

namespace kw {
namespace {

// A smaller tree is copied in a fraction of a second.
constexpr std::uint64_t least_mounted_entries = 5000;

// In a thread of its own, which takes its view of the mounts with it.
void try_mount(const fs::path& parent, bool is_exact) {
  const TempDir trial(parent);
  make_folders(trial.path() / "original");
  std::async(std::launch::async, [&] {
    const OverlayMount mount(trial.path() / "original", trial.path(), trial.path() / "place",
                             is_exact);
  }).get();
}

}  // namespace

Staging::Staging(const Snapshot& snapshot, const Settings& settings, std::size_t cells,
                 const fs::path& parent)
    : snapshot_(snapshot), is_exact_(settings.staging != Settings::Staging::mount) {
  // A kept build folder needs a new time on every file, and so a copy of it.
  const bool pays = cells > 1 && snapshot.entries >= least_mounted_entries &&
                    settings.toolchains.build_dir.empty();
  if (cells == 0 || settings.staging == Settings::Staging::copy || (is_exact_ && !pays)) return;
  try {
    if (!is_exact_ && geteuid() != 0) enter_user_namespace();
    try_mount(parent, is_exact_);
    shared_.emplace(parent);
  } catch (const Error& error) {
    if (is_exact_) return;
    throw Error("the source cannot be mounted here", error.cause(),
                "that needs Linux 5.11, user namespaces and a work-dir on a local disk; leave "
                "`staging` at auto");
  }
}

void Staging::prepare() {
  const std::lock_guard lock(mutex_);
  if (!shared_ || is_prepared_) return;
  remove_tree(shared_->path() / "source");
  snapshot_.copy_to(shared_->path() / "source");
  is_prepared_ = true;
}

StagedSource::StagedSource(Staging& staging, fs::path root, fs::path changes)
    : snapshot_(staging.snapshot_), root_(std::move(root)), changes_(std::move(changes)) {
  staging.prepare();
  if (staging.shared_) {
    mount_.emplace(staging.shared_->path() / "source", changes_, root_, staging.is_exact_);
  } else {
    snapshot_.copy_to(root_);
  }
}

void StagedSource::keep() {
  for (const fs::path& checkout : snapshot_.checkouts) return_twin_to_original(root_ / checkout);
  if (!mount_) return;
  std::error_code ignored;
  fs::copy(root_, changes_ / "whole", fs::copy_options::recursive | fs::copy_options::copy_symlinks,
           ignored);
  mount_.reset();
  fs::rename(changes_ / "whole", root_, ignored);
  fs::remove_all(changes_, ignored);
}

}  // namespace kw
