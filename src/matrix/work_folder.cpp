#include "matrix/work_folder.h"

#include <algorithm>

#include "base/disk.h"
#include "base/error.h"
#include "base/sha256.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr const char* marker_name = "project";
constexpr const char* lock_name = "in-use";
constexpr const char* roots_name = "work-folders-1";
constexpr std::size_t id_length = 12;

std::string id_of(const fs::path& path) {
  return sha256(path.native()).hex().substr(0, id_length);
}

void keep_written(const fs::path& file, const std::string& text) {
  if (try_read_file(file) != text) write_file(file, text);
  mark_as_used(file);
}

void remove_work_of_vanished_projects(const fs::path& root) {
  for (const fs::path& folder : project_work_folders(root, false)) {
    try {
      if (has_vanished_project(folder)) remove_work_folder(folder);
    } catch (const Error&) {
      continue;  // It is another user's.
    }
  }
}

}  // namespace

WorkFolder::WorkFolder(const Settings& settings, const fs::path& origin)
    : path_(settings.work_folder() / id_of(origin)),
      in_use_(FileLock::acquire(path_ / lock_name, FileLock::Kind::shared)) {
  keep_written(path_ / marker_name, format("1\n{}", origin));
  // The run outside has done the rest, and a container sees no other project.
  if (settings.host->get("KERNELWHEEL_CONTAINER_IMAGE")) return;
  remove_work_of_vanished_projects(path_.parent_path());
  const fs::path cache_dir = settings.cache_folder();
  try {
    among_runs_ = FileLock::acquire(runs_lock(cache_dir), FileLock::Kind::shared);
    if (const fs::path root = path_.parent_path(); !settings.work_dir.empty())
      keep_written(cache_dir / roots_name / id_of(root), root);
  } catch (const Error&) {
    return;  // The cache is full or read-only, which the compiles report.
  }
}

fs::path runs_lock(const fs::path& cache_dir) {
  return cache_dir / "runs.lock";
}

fs::path builder_lock(const fs::path& cache_dir) {
  return cache_dir / "builder.lock";
}

std::vector<fs::path> work_roots(const fs::path& cache_dir) {
  std::vector<fs::path> roots = {fs::weakly_canonical(cache_dir / "work")};
  for (const fs::path& note : list_folder(cache_dir / roots_name)) {
    const fs::path root = try_read_file(note).value_or("");
    if (root.is_absolute() && std::ranges::count(roots, root) == 0) roots.push_back(root);
  }
  return roots;
}

std::vector<fs::path> project_work_folders(const fs::path& root, bool is_all_ours) {
  std::vector<fs::path> folders = list_folder(root);
  std::erase_if(folders, [&](const fs::path& folder) {
    const std::string name = folder.filename();
    if (!is_all_ours) return name != id_of(project_of(folder));
    return name.size() != id_length ||
           name.find_first_not_of("0123456789abcdef") != std::string::npos;
  });
  return folders;
}

fs::path container_work_folder(const fs::path& project_work) {
  return project_work.parent_path() / "containers/work" / project_work.filename();
}

fs::path project_of(const fs::path& project_work) {
  const std::string marker = try_read_file(project_work / marker_name).value_or("");
  return marker.starts_with("1\n") ? marker.substr(2) : "";
}

bool has_vanished_project(const fs::path& project_work) {
  const fs::path project = project_of(project_work);
  std::error_code unknown;
  return !project.empty() && !fs::exists(project, unknown) && !unknown;
}

bool remove_work_folder(const fs::path& project_work) {
  std::vector<fs::path> locks = {project_work / lock_name};
  // Runs of the first release hold only their cells' locks.
  for (const fs::path& cell : list_folder(project_work)) {
    if (is_file(cell / "lock")) locks.push_back(cell / "lock");
  }
  std::vector<FileLock> held;
  for (const fs::path& path : locks) {
    auto lock = FileLock::try_acquire(path);
    if (!lock) return false;
    held.push_back(std::move(*lock));
  }
  remove_tree(container_work_folder(project_work));
  // The marker outlasts the rest, in case this is cut short. A run that waits for the lock goes on
  // once that is gone.
  for (const fs::path& entry : list_folder(project_work)) {
    if (entry.filename() != marker_name && entry.filename() != lock_name) remove_tree(entry);
  }
  for (const char* name : {marker_name, lock_name}) remove_tree(project_work / name);
  std::error_code in_use_again;
  fs::remove(project_work, in_use_again);
  return true;
}

}  // namespace kw
