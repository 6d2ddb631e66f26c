// The files that a build may read: which they are, and whether they have changed since.
#pragma once

#include <sys/stat.h>

#include <array>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/glob.h"
#include "matrix/source/git_repository.h"
#include "matrix/source/source_pack.h"
#include "model/config/overlay_settings.h"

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
  explicit SourceTree(SourceRequest request) : SourceTree(std::move(request), nullptr) {}

  const fs::path& root() const { return root_; }
  // The project, relative to the root.
  fs::path project_folder() const { return request_.project.lexically_relative(root_); }
  // The bytes of the files that git does not track.
  std::uint64_t untracked_size() const { return untracked_size_; }
  std::size_t size() const { return entries_.size(); }
  // The folders and files that the walk started from, the overlay among them.
  std::vector<fs::path> tops() const;
  const std::vector<GitRepository>& repositories() const { return repositories_; }
  // The files that the repository tracks, and that are not staged as they are.
  std::vector<std::string> masked_in(const GitRepository& repository) const;
  std::vector<std::string> unmatched_globs() const { return excluded_.unmatched(); }

  // Adds the root, and then the overlay. Returns the digest of the files' names, contents and
  // modes, the state of git, the overlay and the build command.
  Digest pack(PackWriter& writer) const;
  // A file, a folder or a checkout that is no longer as it was listed.
  std::optional<fs::path> first_change() const;

 private:
  // Changes with a file's contents, and with a folder's list of names.
  using Stamp = std::array<std::int64_t, 4>;

  struct Entry {
    fs::path path;
    PackEntry::Kind kind;
    Stamp stamp;
    fs::path link_target;
  };

  SourceTree(SourceRequest request, PathGlobs* outer_globs);

  void add_tree(const fs::path& path);
  void add(const fs::path& path);
  void add_link(const fs::path& path, const struct stat& status);
  void add_contents(const fs::path& path, const struct stat& status);
  void add_overlay();
  bool is_excluded(const fs::path& path, bool is_a_folder);
  // Of the files alone. The root goes to `place`.
  Sha256 pack_at(PackWriter& writer, const fs::path& place, bool replaces) const;

  SourceRequest request_;
  PathGlobs excluded_;
  // In an overlay, the project's. Only its absolute ones apply.
  PathGlobs* outer_globs_;
  fs::path root_;
  std::vector<fs::path> trees_;
  std::vector<Entry> entries_;
  std::vector<GitRepository> repositories_;
  // Tracked files, and the folders above them.
  std::unordered_set<std::string> tracked_;
  // Paths that are left out or overlaid, and links that are replaced by what they lead to.
  std::unordered_set<std::string> altered_;
  std::unique_ptr<SourceTree> overlay_;
  // The targets of the links that the walk is inside.
  std::vector<fs::path> followed_;
  std::uint64_t untracked_size_ = 0;
};

}  // namespace kw
