#include "matrix/source/git_repository.h"

#include "base/process.h"
#include "base/text.h"
#include "toolchain/git.h"

namespace kw {
namespace {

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

}  // namespace kw
