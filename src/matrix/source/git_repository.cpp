#include "matrix/source/git_repository.h"

#include <algorithm>
#include <cerrno>

#include "base/disk.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "toolchain/git.h"

namespace kw {
namespace {

constexpr const char* masked_name = ".git/kernelwheel-masked";
constexpr const char* alternates_name = ".git/objects/info/alternates";
constexpr const char* original_name = ".git/objects/info/original";

std::string index_of(const fs::path& top) {
  return run_git(top, {"ls-files", "--stage", "-z"}).out;
}

}  // namespace

std::optional<fs::path> GitRepository::top_of(const fs::path& folder) {
  if (!find_program("git")) return std::nullopt;
  const auto top = split_lines(run_git(folder, {"rev-parse", "--show-toplevel"}).out);
  if (top.size() != 1 || run_git(folder, {"ls-files"}).out.empty()) return std::nullopt;
  return top[0];
}

std::optional<GitRepository> GitRepository::open(const fs::path& top) {
  if (!find_program("git")) return std::nullopt;
  const auto folders = split_lines(
      run_git(top, {"rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"}).out);
  if (folders.size() != 3 || !fs::equivalent(folders[0], top)) return std::nullopt;
  GitRepository repository;
  repository.top_ = top;
  repository.git_dir_ = fs::canonical(top / folders[1]);
  repository.common_dir_ = fs::canonical(top / folders[2]);
  const std::string index = index_of(top);
  for (const std::string& row : split(index, '\0')) {
    if (!row.empty()) repository.tracked_.push_back(row.substr(row.find('\t') + 1));
  }
  repository.state_ = repository.state_with(index);
  return repository;
}

std::string GitRepository::state_with(const std::string& index) const {
  return index + run_git(top_, {"show-ref", "--head", "--tags"}).out +
         read_file(git_dir_ / "HEAD") + try_read_file(common_dir_ / "shallow").value_or("");
}

bool GitRepository::has_moved() const {
  return state_with(index_of(top_)) != state_;
}

std::vector<fs::path> GitRepository::object_folders() const {
  std::vector<fs::path> folders = {fs::canonical(common_dir_ / "objects")};
  for (std::size_t i = 0; i < folders.size(); ++i) {
    for (const std::string& line :
         split_lines(try_read_file(folders[i] / "info/alternates").value_or(""))) {
      std::error_code missing;
      const fs::path folder = fs::canonical(folders[i] / line, missing);
      if (!missing && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
    }
  }
  return folders;
}

void GitRepository::pack_twin(PackWriter& pack, const fs::path& folder,
                              const std::vector<fs::path>& objects,
                              const std::vector<std::string>& masked) const {
  const fs::path twin = folder / ".git";
  pack.add({.kind = PackEntry::Kind::folder, .path = twin / "objects/info"});
  pack.add_text(folder / alternates_name, join(objects, "\n") + "\n");
  pack.add_text(folder / original_name, format("{}\n", common_dir_ / "objects"));
  for (const char* name : {"refs", "packed-refs", "reftable", "shallow", "info"})
    pack.add_copy(common_dir_ / name, twin / name);
  for (const fs::path& entry : list_folder(git_dir_)) {
    const std::string name = entry.filename();
    if (name == "HEAD" || name == "index" || name.starts_with("sharedindex."))
      pack.add_copy(entry, twin / name);
  }
  // A submodule's config names the original's work tree; the last value of a key wins.
  pack.add_text(twin / "config",
                read_file(common_dir_ / "config") +
                    "\n[core]\n\tworktree = ..\n\tbare = false\n\tfsmonitor = false\n");
  pack.add_text(folder / masked_name, join(masked, std::string(1, '\0')));
}

void settle_twin(const fs::path& folder) {
  const File masked = File::open_to_read(folder / masked_name);
  remove_tree(masked.path());
  // A container's image may have none.
  if (!find_program("git")) return;
  const auto update_index = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "update-index");
    const ProcessResult result = run_git(folder, arguments, &masked);
    // Else a version would be called dirty. Other faults are those of the original too.
    if (!result.ok() && is_disk_full(folder))
      throw Error::system(format("git cannot write its index in {}", folder), ENOSPC);
  };
  if (masked.size() > 0) update_index({"--assume-unchanged", "-z", "--stdin"});
  // The index holds the originals' inode numbers, which would make every copy look changed.
  update_index({"-q", "--refresh"});
}

void return_twin_to_original(const fs::path& folder) {
  std::error_code ignored;
  fs::rename(folder / original_name, folder / alternates_name, ignored);
}

}  // namespace kw
