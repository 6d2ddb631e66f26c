#include "matrix/source/git_twin.h"

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/disk.h"
#include "base/error.h"
#include "base/text.h"
#include "toolchain/git.h"

namespace kw {
namespace {

constexpr const char* masked_name = "kernelwheel-masked";
constexpr const char* alternates_name = "objects/info/alternates";
constexpr const char* original_name = "objects/info/original";

fs::path twin_in(const fs::path& checkout) {
  const std::string pointer = try_read_file(checkout / ".git").value_or("");
  std::string_view path = trim(pointer);
  return checkout / (consume(path, "gitdir: ") ? path : ".git");
}

// A submodule's name may have slashes.
void add_idle_modules(const fs::path& folder, const fs::path& place, std::vector<GitTwin>& twins) {
  for (const fs::path& entry : list_folder(folder)) {
    if (fs::is_symlink(entry)) continue;
    if (!is_file(entry / "HEAD") || !is_folder(entry / "objects")) {
      add_idle_modules(entry, place / entry.filename(), twins);
    } else if (std::ranges::count(twins, entry, &GitTwin::git_dir) == 0) {
      twins.push_back({entry, entry, place / entry.filename()});
    }
  }
}

// `values` are of the section core, and an empty one is only removed. They go last, to beat any
// file that is included, and stand once, as git will not overwrite several.
std::string edited_config(const fs::path& file, const std::map<std::string, std::string>& values) {
  const std::string original = read_file(file);
  const TempDir folder;
  const fs::path copy = folder.path() / "config";
  write_file(copy, original);
  std::string section = "\n[core]\n";
  for (const auto& [key, value] : values) {
    if (!value.empty())
      section += format("\t{} = \"{}\"\n", key,
                        replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""));
    if (!contains(to_lower(original), key)) continue;
    const ProcessResult result =
        run_git(folder.path(), {"config", "--file", copy, "--unset-all", "core." + key});
    // That is its code for a key that was not there.
    if (!result.ok() && result.exit_code != 5)
      throw Error(format("git cannot copy {}", file), std::string(trim(result.err)));
  }
  return read_file(copy) + section;
}

// Where the config, or the user's, sends git for hooks instead. Empty if nowhere.
fs::path other_hooks_folder(const fs::path& top) {
  const std::vector<std::string> values =
      split_lines(run_git(top, {"config", "--type=path", "--get-all", "core.hooksPath"}).out);
  // The last is run_git()'s own.
  return values.size() < 2 ? fs::path() : absolute_path(top / values[values.size() - 2]);
}

}  // namespace

std::vector<fs::path> GitTwin::object_folders() const {
  std::vector<fs::path> folders = {fs::canonical(common_dir / "objects")};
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

void GitTwin::pack(PackWriter& writer, const SourceTree& tree,
                   const std::vector<fs::path>& objects) const {
  for (const char* name : {"objects/info", "objects/pack"})
    writer.add({.kind = PackEntry::Kind::folder, .path = place / name});
  writer.add_text(place / alternates_name, join(objects, "\n") + "\n");
  writer.add_text(place / original_name, format("{}\n", common_dir / "objects"));

  std::map<std::string, fs::path> parts;
  for (const char* name :
       {"refs", "packed-refs", "reftable", "shallow", "info", "hooks", "logs", "description"})
    parts[name] = common_dir / name;
  for (const fs::path& entry : list_folder(git_dir)) {
    if (matches_any({"*HEAD", "index", "sharedindex.*"}, entry.filename()))
      parts[entry.filename()] = entry;
  }
  std::map<std::string, std::string> config = {
      {"worktree", ""}, {"bare", "false"}, {"fsmonitor", "false"}};
  if (checkout != nullptr) {
    const fs::path folder = checkout->top().lexically_relative(tree.root());
    if (const fs::path own = (folder / ".git").lexically_normal(); place != own) {
      writer.add_text(own, format("gitdir: {}\n", place.lexically_relative(folder)));
      config["worktree"] = folder.lexically_relative(place);
    }
    // A build that installs hooks must not reach the user's.
    if (const fs::path hooks = other_hooks_folder(checkout->top()); !hooks.empty()) {
      const bool is_staged = is_within(hooks, checkout->top()) && !is_within(hooks, common_dir);
      config["hookspath"] = is_staged ? hooks.lexically_relative(checkout->top())
                                      : (place / "hooks").lexically_relative(folder);
      if (!is_staged) parts["hooks"] = hooks;
      // Such as /dev/null, which turns them off.
      if (!is_staged && !is_folder(hooks)) {
        parts.erase("hooks");
        writer.add({.kind = PackEntry::Kind::folder, .path = place / "hooks"});
      }
    }
    writer.add_text(place / masked_name, join(tree.masked_in(*checkout), std::string(1, '\0')));
  }
  for (const auto& [name, original] : parts) writer.add_copy(original, place / name);
  for (const fs::path& file : {common_dir / "config", git_dir / "config.worktree"}) {
    if (is_file(file)) writer.add_text(place / file.filename(), edited_config(file, config));
  }
}

std::vector<GitTwin> twins_of(const SourceTree& tree) {
  std::vector<GitTwin> twins;
  for (const GitRepository& checkout : tree.repositories()) {
    fs::path place = (checkout.top() / ".git").lexically_relative(tree.root());
    for (const GitTwin& parent : twins) {
      // A linked work tree of a submodule is none.
      if (is_within(checkout.git_dir(), parent.git_dir / "modules") &&
          checkout.git_dir() == checkout.common_dir())
        place = parent.place / checkout.git_dir().lexically_relative(parent.git_dir);
    }
    // A link out of the tree may lead to a copy of a checkout that is staged too.
    if (std::ranges::count(twins, place, &GitTwin::place) > 0)
      place = (checkout.top() / ".git").lexically_relative(tree.root());
    twins.push_back({checkout.git_dir(), checkout.common_dir(), place, &checkout});
  }
  // The list grows as it is read.
  for (std::size_t i = 0; i < twins.size(); ++i)
    add_idle_modules(twins[i].git_dir / "modules", twins[i].place / "modules", twins);
  std::ranges::reverse(twins);
  return twins;
}

void settle_twin(const fs::path& folder) {
  const File masked = File::open_to_read(twin_in(folder) / masked_name);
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
  fs::rename(twin_in(folder) / original_name, twin_in(folder) / alternates_name, ignored);
}

}  // namespace kw
