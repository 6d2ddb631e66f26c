// A git checkout in the source tree, and a private twin of it for a staged copy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "matrix/source/source_pack.h"

namespace kw {

class GitRepository {
 public:
  // The top of the checkout that tracks files in `folder`, if there is one and git is installed.
  static std::optional<fs::path> top_of(const fs::path& folder);
  // Nothing if `top`/.git leads nowhere, or git is not installed. Never writes to the checkout.
  static std::optional<GitRepository> open(const fs::path& top);

  const fs::path& top() const { return top_; }
  // Relative to the top.
  const std::vector<std::string>& tracked() const { return tracked_; }
  // Changes with all that a version is made from: the commit, the branch, tags and the index.
  const std::string& state() const { return state_; }
  // Whether that is no longer so.
  bool has_moved() const;
  // Its own, then those that it borrows from.
  std::vector<fs::path> object_folders() const;

  // Adds the .git that makes `folder` of the pack a checkout of the same commit, with its objects
  // in `objects`. Tracked files in `masked` are not packed as they are, and must not make it dirty.
  void pack_twin(PackWriter& pack, const fs::path& folder, const std::vector<fs::path>& objects,
                 const std::vector<std::string>& masked) const;

 private:
  std::string state_with(const std::string& index) const;

  fs::path top_;
  fs::path git_dir_;
  fs::path common_dir_;
  std::vector<std::string> tracked_;
  std::string state_;
};

// Completes a twin that was unpacked, or that of a submodule.
void settle_twin(const fs::path& folder);
// For a twin that outlives `objects`: it borrows the original's from now on.
void return_twin_to_original(const fs::path& folder);

}  // namespace kw
