// The files that a build may read: listed once, hashed, and copied for each cell.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/sha256.h"
#include "build/git_repository.h"

namespace kw {

struct SourceRequest {
  fs::path project;
  // What to stage. By default the project's git checkout, or else the project and what it names.
  fs::path root;
  // An unpacked sdist, which must not lead to anything outside itself.
  bool is_sealed = false;
  // Folders of ours that may lie in the tree.
  std::vector<fs::path> own_folders;
  // Relative to the project.
  std::vector<std::string> exclude_globs;
};

class SourceTree {
 public:
  explicit SourceTree(SourceRequest request);

  const fs::path& root() const { return root_; }
  // The project, relative to the root.
  fs::path project_folder() const { return request_.project.lexically_relative(root_); }
  // The bytes of the files that git does not track.
  std::uint64_t untracked_size() const { return untracked_size_; }

  // Of the files' names, contents and modes, and of the state of git.
  Digest digest() const { return digest_at(root_); }
  // Copies the root to `folder`, and returns the digest of the copy.
  Digest stage(const fs::path& folder) const;

 private:
  struct Entry {
    enum class Kind { folder, file, link };
    fs::path path;
    Kind kind;
    fs::path link_target;
  };

  void add_tree(const fs::path& path);
  void add(const fs::path& path);
  void add_link(const fs::path& path);
  void add_contents(const fs::path& folder);
  bool is_excluded(const fs::path& path) const;
  Digest digest_at(const fs::path& root) const;

  SourceRequest request_;
  fs::path root_;
  // The folders and files that the walk started from.
  std::vector<fs::path> trees_;
  std::vector<Entry> entries_;
  std::vector<GitRepository> repositories_;
  // Tracked files, and the folders above them.
  std::set<std::string> tracked_;
  // Paths that are left out, and links that are replaced by what they lead to.
  std::set<fs::path> altered_;
  // The targets of the links that the walk is inside.
  std::vector<fs::path> followed_;
  std::uint64_t untracked_size_ = 0;
};

}  // namespace kw
