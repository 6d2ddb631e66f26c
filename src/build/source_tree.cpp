#include "build/source_tree.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "build/leftovers.h"
#include "build/outside_references.h"

namespace kw {
namespace {

// As in `kernelwheel build > build.txt`, which would otherwise change the source on every run.
bool is_own_output(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return false;
  return std::ranges::any_of(
      std::initializer_list<int>{STDOUT_FILENO, STDERR_FILENO}, [&](int stream) {
        struct stat output{};
        return fstat(stream, &output) == 0 && output.st_dev == status.st_dev &&
               output.st_ino == status.st_ino;
      });
}

}  // namespace

SourceTree::SourceTree(SourceRequest request) : request_(std::move(request)) {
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
  is_bounded_ = bound.has_value();
  root_ = bound.value_or(request_.project);
  add_tree(root_);
  // The list grows as it is read, since a file outside may name another.
  for (std::size_t i = 0; !bound && i < entries_.size(); ++i) {
    if (entries_[i].kind != Entry::Kind::file) continue;
    for (const fs::path& path : outside_references(entries_[i].path, request_.project))
      add_tree(path);
  }
  // A folder that is named after a file in it lists that file again.
  std::ranges::sort(entries_, {}, &Entry::path);
  entries_.erase(std::ranges::unique(entries_, {}, &Entry::path).begin(), entries_.end());
  if (!request_.overlay.folder.empty()) add_overlay();
}

void SourceTree::add_overlay() {
  const fs::path folder = fs::canonical(request_.overlay.folder);
  SourceRequest request{.project = folder, .root = folder, .own_folders = request_.own_folders};
  // A packaging repository often holds upstream's as a submodule.
  request.own_folders.push_back(request_.project);
  std::ranges::copy_if(request_.exclude_globs, std::back_inserter(request.exclude_globs),
                       [](const std::string& glob) { return glob.starts_with('/'); });
  overlay_ = std::make_unique<SourceTree>(std::move(request));
  // The overlay's own commits do not reach the build, so they do not count.
  for (GitRepository& repository : overlay_->repositories_) repository.forget_state();
  if (!request_.overlay.build_command.empty()) return;
  for (const Entry& entry : overlay_->entries_) {
    if (entry.kind != Entry::Kind::folder)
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

bool SourceTree::is_excluded(const fs::path& path) const {
  if (is_within(request_.project, path)) return false;
  const std::string relative = path.lexically_relative(request_.project);
  const bool tracked = tracked_.contains(path);
  const auto names_it = [&](const std::string& glob) {
    const std::string& name = glob.starts_with('/') ? path.native() : relative;
    return matches_glob(glob, name) || matches_glob(glob, name + "/");
  };
  return std::ranges::count(request_.own_folders, path) > 0 ||
         std::ranges::any_of(request_.exclude_globs, names_it) ||
         (is_folder(path) ? is_leftover_folder(path, tracked) : is_leftover_file(path, tracked));
}

void SourceTree::add(const fs::path& path) {
  const bool is_output = is_file(path) && is_own_output(path);
  if (is_output) own_paths_.push_back(path);
  if (is_output || is_excluded(path)) {
    altered_.insert(path);
  } else if (fs::is_symlink(path)) {
    add_link(path);
  } else {
    add_contents(path);
  }
}

// A link that stays inside stays a link. One that leads out is replaced by a copy, so that its
// target is hashed and the build cannot write through it.
void SourceTree::add_link(const fs::path& path) {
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
  if (!dangling) {
    link_targets_.push_back({target, absolute_path(fs::canonical(path.parent_path()) / text)});
  }
  if (stays_inside) {
    const bool works_anywhere = text.is_relative() && followed_.empty() &&
                                is_within(absolute_path(path.parent_path() / text), trees_.front());
    entries_.push_back({path, Entry::Kind::link,
                        works_anywhere ? text : target.lexically_relative(path.parent_path())});
    if (!works_anywhere) altered_.insert(path);
  } else if (dangling) {
    entries_.push_back({path, Entry::Kind::link, text});
  } else {
    altered_.insert(path);
    if (encloses(request_.project) || std::ranges::any_of(followed_, encloses)) {
      // A cycle.
      link_targets_.pop_back();
      own_paths_.push_back(path);
      return;
    }
    followed_.push_back(target);
    add_contents(path);
    followed_.pop_back();
  }
}

void SourceTree::add_contents(const fs::path& path) {
  if (!is_file(path) && !is_folder(path)) return;  // A socket, a pipe or a device.
  if (access(path.c_str(), R_OK) != 0) {
    throw Error(format("cannot read {}", path), "permission is denied",
                "if the build does not need it, add it to source-exclude");
  }
  if (is_file(path)) {
    entries_.push_back({path, Entry::Kind::file});
    if (!tracked_.contains(path)) untracked_size_ += fs::file_size(path);
    return;
  }
  entries_.push_back({path, Entry::Kind::folder});
  const bool has_git = !request_.is_sealed && fs::exists(path / ".git");
  if (auto repository = has_git ? GitRepository::open(path) : std::nullopt) {
    for (const std::string& name : repository->tracked()) {
      fs::path file = path / name;
      while (file != path && tracked_.insert(file).second) file = file.parent_path();
    }
    repositories_.push_back(std::move(*repository));
  }
  for (const fs::path& entry : list_folder(path)) {
    if (entry.filename() != ".git") add(entry);
  }
}

std::vector<Mount> SourceTree::mounts() const {
  std::vector<Mount> mounts = overlay_ ? overlay_->mounts() : std::vector<Mount>();
  for (const fs::path& tree : trees_) mounts.push_back({tree, tree});
  for (const GitRepository& repository : repositories_) {
    for (const fs::path& folder : repository.folders()) mounts.push_back({folder, folder});
  }
  std::ranges::copy(link_targets_, std::back_inserter(mounts));
  return mounts;
}

std::vector<fs::path> SourceTree::own_paths() const {
  std::vector<fs::path> paths = own_paths_;
  std::ranges::copy_if(request_.own_folders, std::back_inserter(paths), &fs::path::is_absolute);
  if (overlay_) std::ranges::copy(overlay_->own_paths_, std::back_inserter(paths));
  return paths;
}

Digest SourceTree::digest() const {
  return combined(digest_at(root_), overlay_ ? std::optional(overlay_->digest()) : std::nullopt);
}

Digest SourceTree::combined(const Digest& source, const std::optional<Digest>& overlay) const {
  const std::string& command = request_.overlay.build_command;
  if (!overlay && command.empty()) return source;
  return Sha256().field(source.hex()).field(overlay ? overlay->hex() : "").field(command).digest();
}

Digest SourceTree::digest_at(const fs::path& root) const {
  std::vector<std::string> contents(entries_.size());
  parallel_for(entries_.size(), cpu_count(), [&](std::size_t i) {
    if (entries_[i].kind != Entry::Kind::file) return;
    const fs::path file = root / entries_[i].path.lexically_relative(root_);
    contents[i] = sha256_file(file).hex() + (is_executable(file) ? " executable" : "");
  });
  Sha256 hash;
  hash.field(project_folder().native());
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].kind == Entry::Kind::folder) continue;
    hash.field(entries_[i].path.lexically_relative(root_).native())
        .field(contents[i])
        .field(entries_[i].link_target.native());
  }
  for (const GitRepository& repository : repositories_) hash.field(repository.state());
  return hash.digest();
}

void SourceTree::copy_to(const fs::path& folder, bool replace) const {
  const auto staged = [&](const fs::path& path) {
    return absolute_path(folder / path.lexically_relative(root_));
  };
  for (const fs::path& tree : trees_) make_folders(staged(tree).parent_path());
  for (const Entry& entry : entries_) {
    const fs::path copy = staged(entry.path);
    try {
      // Folders merge. A link is removed, never written through, unless both lead to folders.
      const bool merges = entry.kind == Entry::Kind::folder;
      if (replace && !(merges && is_folder(copy))) remove_tree(copy);
      if (merges) make_folders(copy);
      if (entry.kind == Entry::Kind::link) fs::create_symlink(entry.link_target, copy);
      if (entry.kind != Entry::Kind::file) continue;
      copy_bytes_and_mode(entry.path, copy);
      fs::last_write_time(copy, fs::last_write_time(entry.path));
    } catch (const fs::filesystem_error& error) {
      throw Error::system(format("cannot copy {} to {}", entry.path, copy), error.code().value());
    }
  }
}

void SourceTree::twin_repositories(const fs::path& folder) const {
  // Submodules first, as a checkout looks into its own.
  for (const GitRepository& repository : repositories_ | std::views::reverse) {
    std::vector<std::string> masked;
    for (const std::string& name : repository.tracked()) {
      fs::path path = repository.top() / name;
      while (path != repository.top() && !altered_.contains(path)) path = path.parent_path();
      if (path != repository.top()) masked.push_back(name);
    }
    repository.twin_at(absolute_path(folder / repository.top().lexically_relative(root_)), masked);
  }
}

Digest SourceTree::stage(const fs::path& folder) const {
  copy_to(folder, false);
  const Digest source = digest_at(folder);
  std::optional<Digest> overlay;
  if (overlay_) {
    fs::path place = absolute_path(folder / project_folder());
    if (!request_.overlay.build_command.empty()) remove_tree(place /= staged_overlay_name);
    overlay_->copy_to(place, true);
    overlay = overlay_->digest_at(place);
  }
  twin_repositories(folder);
  return combined(source, overlay);
}

}  // namespace kw
