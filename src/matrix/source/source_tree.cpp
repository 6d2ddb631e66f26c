#include "matrix/source/source_tree.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "matrix/source/leftovers.h"
#include "matrix/source/outside_references.h"

namespace kw {
namespace {

// As in `kernelwheel build > build.txt`, which would otherwise change the source on every run.
bool is_own_output(const struct stat& status) {
  return std::ranges::any_of(
      std::initializer_list<int>{STDOUT_FILENO, STDERR_FILENO}, [&](int stream) {
        struct stat output{};
        return fstat(stream, &output) == 0 && output.st_dev == status.st_dev &&
               output.st_ino == status.st_ino;
      });
}

std::array<std::int64_t, 4> stamp_of(const struct stat& status) {
  return {static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_ctim.tv_sec,
          status.st_ctim.tv_nsec};
}

}  // namespace

SourceTree::SourceTree(SourceRequest request, PathGlobs* outer_globs)
    : request_(std::move(request)),
      excluded_(request_.exclude_globs, PathGlobs::Star::across_folders),
      outer_globs_(outer_globs) {
  request_.project = fs::canonical(request_.project);
  for (fs::path& folder : request_.own_folders) folder = fs::weakly_canonical(folder);
  std::optional<fs::path> bound;
  if (request_.is_sealed) {
    bound = request_.project;
  } else if (request_.root.empty()) {
    bound = GitRepository::top_of(request_.project);
  } else if (bound = fs::weakly_canonical(request_.root); !is_within(request_.project, *bound)) {
    throw Error::usage(format("source-root {} does not hold the project", *bound), {},
                       "name a folder above it, such as \"..\"");
  }
  root_ = bound.value_or(request_.project);
  add_tree(root_);
  // The list grows as it is read, since a file outside may name another.
  for (std::size_t i = 0; !bound && i < entries_.size(); ++i) {
    if (entries_[i].kind != PackEntry::Kind::file) continue;
    for (const fs::path& path : outside_references(entries_[i].path, request_.project))
      add_tree(path);
  }
  // A folder that is named after a file in it lists that file again.
  if (trees_.size() > 1) std::ranges::sort(entries_, {}, &Entry::path);
  entries_.erase(std::ranges::unique(entries_, {}, &Entry::path).begin(), entries_.end());
  if (!request_.overlay.folder.empty()) add_overlay();
}

void SourceTree::add_overlay() {
  const fs::path folder = fs::canonical(request_.overlay.folder);
  SourceRequest request{.project = folder, .root = folder, .own_folders = request_.own_folders};
  // A packaging repository often holds upstream's as a submodule.
  request.own_folders.push_back(request_.project);
  overlay_.reset(new SourceTree(std::move(request), &excluded_));
  if (!request_.overlay.build_command.empty()) return;
  for (const Entry& entry : overlay_->entries_) {
    if (entry.kind != PackEntry::Kind::folder)
      altered_.insert(request_.project / entry.path.lexically_relative(folder));
  }
}

void SourceTree::add_tree(const fs::path& path) {
  if (std::ranges::any_of(trees_, [&](const fs::path& tree) { return is_within(path, tree); }))
    return;
  trees_.push_back(path);
  while (!is_within(path, root_)) root_ = root_.parent_path();
  add(path);
}

bool SourceTree::is_excluded(const fs::path& path, bool is_a_folder) {
  if (is_a_folder && is_within(request_.project, path)) return false;
  bool is_named = (outer_globs_ != nullptr ? *outer_globs_ : excluded_).matches(path);
  if (!request_.exclude_globs.empty())
    is_named |= excluded_.matches(path.lexically_relative(request_.project));
  const bool tracked = tracked_.contains(path);
  return is_named || (is_a_folder ? std::ranges::count(request_.own_folders, path) > 0 ||
                                        is_leftover_folder(path, tracked)
                                  : is_leftover_file(path, tracked));
}

void SourceTree::add(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) {
    if (errno == ENOENT) return;
    throw Error::system(format("cannot examine {}", path), errno);
  }
  const bool is_link = S_ISLNK(status.st_mode);
  // One that dangles keeps its own status.
  if (is_link) stat(path.c_str(), &status);
  if (is_excluded(path, S_ISDIR(status.st_mode)) ||
      (S_ISREG(status.st_mode) && is_own_output(status))) {
    altered_.insert(path);
  } else if (is_link) {
    add_link(path, status);
  } else {
    add_contents(path, status);
  }
}

// A link that stays inside stays a link. One that leads out is replaced by a copy, so that its
// target is hashed and the build cannot write through it.
void SourceTree::add_link(const fs::path& path, const struct stat& status) {
  const fs::path text = fs::read_symlink(path);
  std::error_code dangling;
  const fs::path target = fs::canonical(path, dangling);
  const bool stays_inside = !dangling && is_within(target, trees_.front());
  if (request_.is_sealed && !stays_inside) {
    if (dangling && is_within(absolute_path(path.parent_path() / text), root_)) return;
    throw Error(format("the sdist's link {} leads outside it", path.lexically_relative(root_)),
                format("it points to {}", text), "unpack the sdist yourself, if you trust it");
  }
  const auto encloses = [&](const fs::path& other) { return is_within(other, target); };
  if (stays_inside) {
    const bool works_anywhere = text.is_relative() && followed_.empty() &&
                                is_within(absolute_path(path.parent_path() / text), trees_.front());
    entries_.push_back({path,
                        PackEntry::Kind::link,
                        {},
                        works_anywhere ? text : target.lexically_relative(path.parent_path())});
    if (!works_anywhere) altered_.insert(path);
  } else if (dangling) {
    entries_.push_back({path, PackEntry::Kind::link, {}, text});
  } else {
    altered_.insert(path);
    // A cycle.
    if (encloses(request_.project) || std::ranges::any_of(followed_, encloses)) return;
    followed_.push_back(target);
    add_contents(path, status);
    followed_.pop_back();
  }
}

void SourceTree::add_contents(const fs::path& path, const struct stat& status) {
  // A socket, a pipe or a device.
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return;
  if (access(path.c_str(), R_OK) != 0 && errno != ENOENT) {
    throw Error(format("cannot read {}", path), "permission is denied",
                "if the build does not need it, add it to source-exclude");
  }
  if (S_ISREG(status.st_mode)) {
    entries_.push_back({path, PackEntry::Kind::file, stamp_of(status)});
    if (!tracked_.contains(path)) untracked_size_ += static_cast<std::uint64_t>(status.st_size);
    return;
  }
  entries_.push_back({path, PackEntry::Kind::folder, stamp_of(status)});
  const bool has_git = !request_.is_sealed && fs::exists(path / ".git");
  if (auto repository = has_git ? GitRepository::open(path) : std::nullopt) {
    for (const std::string& name : repository->tracked()) {
      for (std::string file = format("{}/{}", path, name);
           file.size() > path.native().size() && tracked_.insert(file).second;)
        file.resize(file.rfind('/'));
    }
    repositories_.push_back(std::move(*repository));
  }
  for (const fs::path& entry : list_folder(path)) {
    if (entry.filename() != ".git") add(entry);
  }
}

std::vector<fs::path> SourceTree::tops() const {
  std::vector<fs::path> tops = trees_;
  if (overlay_) tops.push_back(overlay_->root_);
  return tops;
}

std::vector<std::string> SourceTree::masked_in(const GitRepository& repository) const {
  const std::string& top = repository.top().native();
  std::vector<std::string> masked;
  for (const std::string& name : repository.tracked()) {
    std::string path = format("{}/{}", top, name);
    while (path.size() > top.size() && !altered_.contains(path)) path.resize(path.rfind('/'));
    if (path.size() > top.size()) masked.push_back(name);
  }
  return masked;
}

Sha256 SourceTree::pack_at(PackWriter& writer, const fs::path& place, bool replaces) const {
  std::vector<PackEntry> packed(entries_.size());
  std::vector<std::optional<Digest>> contents(entries_.size());
  parallel_for(entries_.size(), cpu_count(), [&](std::size_t i) {
    const Entry& entry = entries_[i];
    packed[i] = {entry.kind, replaces, entry.path.lexically_relative(root_), entry.link_target};
    if (entry.kind == PackEntry::Kind::file) contents[i] = writer.store(entry.path, packed[i]);
  });
  for (const fs::path& tree : trees_) {
    if (tree == root_) continue;
    writer.add(
        {.kind = PackEntry::Kind::folder, .path = tree.parent_path().lexically_relative(root_)});
  }
  Sha256 hash;
  hash.field(project_folder().native());
  for (std::size_t i = 0; i < packed.size(); ++i) {
    PackEntry& entry = packed[i];
    if (entry.kind == PackEntry::Kind::file && !contents[i]) continue;
    if (entry.kind != PackEntry::Kind::folder) {
      const char* mode = (entry.mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0 ? " executable" : "";
      hash.field(entry.path)
          .field(contents[i] ? contents[i]->hex() + mode : "")
          .field(entry.target);
    }
    if (place != ".") entry.path = entry.path == "." ? place : place / entry.path;
    writer.add(entry);
  }
  return hash;
}

Digest SourceTree::pack(PackWriter& writer) const {
  Sha256 source = pack_at(writer, ".", false);
  for (const GitRepository& repository : repositories_) source.field(repository.state());
  const std::string& command = request_.overlay.build_command;
  if (!overlay_ && command.empty()) return source.digest();
  std::string overlay;
  if (overlay_) {
    fs::path place = project_folder();
    // An empty file first, so that no folder of that name is merged into.
    if (!command.empty()) writer.add({.replaces = true, .path = place /= staged_overlay_name});
    Sha256 hash = overlay_->pack_at(writer, place, true);
    // The overlay's own commits do not reach the build, so they do not count.
    for (std::size_t i = 0; i < overlay_->repositories_.size(); ++i) hash.field("");
    overlay = hash.digest().hex();
  }
  return Sha256().field(source.digest().hex()).field(overlay).field(command).digest();
}

std::optional<fs::path> SourceTree::first_change() const {
  for (const GitRepository& repository : repositories_) {
    if (repository.has_moved()) return repository.top() / ".git";
  }
  for (const Entry& entry : entries_) {
    // A link that is replaced changes its folder.
    if (entry.kind == PackEntry::Kind::link) continue;
    struct stat status{};
    if (stat(entry.path.c_str(), &status) != 0 || stamp_of(status) != entry.stamp)
      return entry.path;
  }
  return overlay_ ? overlay_->first_change() : std::nullopt;
}

}  // namespace kw
