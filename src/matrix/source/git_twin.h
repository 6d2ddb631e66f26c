// A private twin of a repository for a staged copy, laid out as the original is. It has its own
// refs, index, config and hooks, and borrows its objects.
#pragma once

#include "matrix/source/source_pack.h"
#include "matrix/source/source_tree.h"

namespace kw {

struct GitTwin {
  fs::path git_dir;
  fs::path common_dir;
  // Relative to the staged root: its .git folder, or its place among a parent's modules.
  fs::path place;
  // Nullptr for a submodule that was cloned, but is not checked out.
  const GitRepository* checkout = nullptr;

  // The original's own, then those that it borrows from.
  std::vector<fs::path> object_folders() const;
  void pack(PackWriter& writer, const SourceTree& tree, const std::vector<fs::path>& objects) const;
};

// Submodules first, as a checkout looks into its own.
std::vector<GitTwin> twins_of(const SourceTree& tree);

// Completes the twin of a checkout that was unpacked.
void settle_twin(const fs::path& folder);
// For a twin that outlives its objects: it borrows the original's from now on.
void return_twin_to_original(const fs::path& folder);

}  // namespace kw
