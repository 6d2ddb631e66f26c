#include "build/git_repository.h"

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "toolchain/git.h"

namespace kw {
namespace {

void copy_if_present(const fs::path& from, const fs::path& to) {
  if (is_file(from)) copy_bytes_and_mode(from, to);
  if (!is_folder(from)) return;
  make_folders(to);
  for (const fs::path& entry : list_folder(from)) copy_if_present(entry, to / entry.filename());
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
  const std::string index = run_git(top, {"ls-files", "--stage", "-z"}).out;
  for (const std::string& row : split(index, '\0')) {
    if (!row.empty()) repository.tracked_.push_back(row.substr(row.find('\t') + 1));
  }
  repository.state_ = index + run_git(top, {"show-ref", "--head", "--tags"}).out +
                      read_file(repository.git_dir_ / "HEAD") +
                      try_read_file(repository.common_dir_ / "shallow").value_or("");
  return repository;
}

std::vector<fs::path> GitRepository::folders() const {
  std::vector<fs::path> folders = {git_dir_, common_dir_};
  const fs::path objects = common_dir_ / "objects";
  for (const std::string& line :
       split_lines(try_read_file(objects / "info/alternates").value_or(""))) {
    if (!line.empty() && is_folder(objects / line))
      folders.push_back(absolute_path(objects / line));
  }
  return folders;
}

void GitRepository::twin_at(const fs::path& folder, const std::vector<std::string>& masked) const {
  const fs::path twin = folder / ".git";
  write_file(twin / "objects/info/alternates", format("{}\n", common_dir_ / "objects"));
  for (const char* name : {"refs", "packed-refs", "reftable", "shallow", "info"})
    copy_if_present(common_dir_ / name, twin / name);
  for (const fs::path& entry : list_folder(git_dir_)) {
    const std::string name = entry.filename();
    if (name == "HEAD" || name == "index" || name.starts_with("sharedindex."))
      copy_if_present(entry, twin / name);
  }
  // A submodule's config names the original's work tree; the last value of a key wins.
  write_file(twin / "config",
             read_file(common_dir_ / "config") +
                 "\n[core]\n\tworktree = ..\n\tbare = false\n\tfsmonitor = false\n",
             0600);
  constexpr std::size_t batch = 500;
  for (std::size_t first = 0; first < masked.size(); first += batch) {
    std::vector<std::string> arguments = {"update-index", "--assume-unchanged", "--"};
    for (std::size_t i = first; i < masked.size() && i < first + batch; ++i)
      arguments.push_back(masked[i]);
    run_git(folder, arguments);
  }
  // The index holds the originals' inode numbers, which would make every copy look changed.
  run_git(folder, {"update-index", "-q", "--refresh"});
}

}  // namespace kw
