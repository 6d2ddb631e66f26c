// A git checkout in the source tree, and a private twin of it for a staged copy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/variables.h"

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
  void forget_state() { state_.clear(); }
  // Those that git reads, which may lie outside the top: a worktree's, and borrowed objects.
  std::vector<fs::path> folders() const;

  // Makes `folder`, which holds a copy of the files, a checkout of the same commit. It borrows the
  // objects. Tracked files in `masked` were not copied as they are, and must not make it dirty.
  void twin_at(const fs::path& folder, const std::vector<std::string>& masked) const;

 private:
  fs::path top_;
  fs::path git_dir_;
  fs::path common_dir_;
  std::vector<std::string> tracked_;
  std::string state_;
};

}  // namespace kw
