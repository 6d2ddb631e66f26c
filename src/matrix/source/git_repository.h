// A git checkout in the source tree, as it is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace kw {

class GitRepository {
 public:
  // The top of the checkout that tracks files in `folder`, if there is one and git is installed.
  static std::optional<fs::path> top_of(const fs::path& folder);
  // Nothing if `top`/.git leads nowhere, or git is not installed. Never writes to the checkout.
  static std::optional<GitRepository> open(const fs::path& top);

  const fs::path& top() const { return top_; }
  // Without links. They differ for a linked work tree.
  const fs::path& git_dir() const { return git_dir_; }
  const fs::path& common_dir() const { return common_dir_; }
  // Relative to the top.
  const std::vector<std::string>& tracked() const { return tracked_; }
  // Changes with all that a version is made from: the commit, the branch, tags and the index.
  const std::string& state() const { return state_; }
  // Whether that is no longer so.
  bool has_moved() const;

 private:
  std::string state_with(const std::string& index) const;

  fs::path top_;
  fs::path git_dir_;
  fs::path common_dir_;
  std::vector<std::string> tracked_;
  std::string state_;
};

}  // namespace kw
