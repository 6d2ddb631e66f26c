// The files that a build may read: listed once, hashed, and copied for each cell.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/sha256.h"
#include "build/git_repository.h"
#include "model/container_settings.h"
#include "model/overlay_settings.h"

namespace kw {

// Where in the staged project a build command finds the overlay.
constexpr const char* staged_overlay_name = ".overlay";

struct SourceRequest {
  fs::path project;
  // What to stage. By default the project's git checkout, or else the project and what it names.
  fs::path root;
  // An unpacked sdist, which must not lead to anything outside itself.
  bool is_sealed = false;
  // Folders of ours that may lie in the tree.
  std::vector<fs::path> own_folders;
  // Relative to the project, or absolute.
  std::vector<std::string> exclude_globs;
  OverlaySettings overlay;
};

class SourceTree {
 public:
  explicit SourceTree(SourceRequest request);

  const fs::path& root() const { return root_; }
  // Whether all of the root is staged, and not only the project with what it names.
  bool is_bounded() const { return is_bounded_; }
  // The project, relative to the root.
  fs::path project_folder() const { return request_.project.lexically_relative(root_); }
  // The bytes of the files that git does not track.
  std::uint64_t untracked_size() const { return untracked_size_; }

  // All that a container must see to stage the same files.
  std::vector<Mount> mounts() const;
  // What was left out for being this run's own, which a run in a container could not tell.
  std::vector<fs::path> own_paths() const;

  // Of the files' names, contents and modes, the state of git, the overlay and the build command.
  Digest digest() const;
  // Copies the root to `folder`, adds the overlay, and returns the digest of the copy.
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
  void add_overlay();
  bool is_excluded(const fs::path& path) const;
  void copy_to(const fs::path& folder, bool replace) const;
  void twin_repositories(const fs::path& folder) const;
  Digest combined(const Digest& source, const std::optional<Digest>& overlay) const;
  Digest digest_at(const fs::path& root) const;

  SourceRequest request_;
  fs::path root_;
  bool is_bounded_ = false;
  // The folders and files that the walk started from.
  std::vector<fs::path> trees_;
  std::vector<Entry> entries_;
  std::vector<GitRepository> repositories_;
  // Tracked files, and the folders above them.
  std::set<std::string> tracked_;
  // Paths that are left out or overlaid, and links that are replaced by what they lead to.
  std::set<fs::path> altered_;
  std::vector<fs::path> own_paths_;
  // What links lead to, at the paths that they spell.
  std::vector<Mount> link_targets_;
  std::unique_ptr<SourceTree> overlay_;
  // The targets of the links that the walk is inside.
  std::vector<fs::path> followed_;
  std::uint64_t untracked_size_ = 0;
};

}  // namespace kw
