#include "backend/build_folder.h"

#include "base/links.h"
#include "base/sha256.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr const char* marker_name = "kernelwheel-build";

fs::path choose_folder(const BackendJob& job, const std::string& cell) {
  if (job.build_dir.empty()) {
    const fs::path cache_dir = job.config.settings().cache_folder();
    // pip and uv unpack an sdist into a new folder for each build.
    for (const fs::path& folder : default_build_folders(cache_dir)) {
      if (is_orphaned_build_folder(folder)) remove_build_folder(folder);
    }
    return cache_dir / "backend" / sha256(job.project.native()).hex().substr(0, 12) / cell;
  }
  if (!is_file(job.build_dir / marker_name) &&
      list_folder(job.build_dir).size() > (is_file(job.build_dir / "lock") ? 1U : 0U)) {
    throw Error::usage(format("{} cannot be the build folder", job.build_dir),
                       "it holds other files, which the build could replace",
                       "name a new or an empty folder");
  }
  return job.build_dir;
}

}  // namespace

BuildFolder::BuildFolder(const BackendJob& job, const std::string& cell)
    : path_(choose_folder(job, cell)), lock_(FileLock::acquire(path_ / "lock")) {
  update(marker_name, format("1\n{}\n", job.project));
  update("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");
  update(".gitignore", "*\n");
}

void BuildFolder::update(const fs::path& name, std::string_view text) const {
  if (try_read_file(path_ / name) != text) write_file(path_ / name, text);
}

void BuildFolder::link(const fs::path& name, const fs::path& target) const {
  std::error_code missing;
  if (fs::read_symlink(path_ / name, missing) != target) replace_link(target, path_ / name);
}

void BuildFolder::guard_against_old_times(const fs::path& project,
                                          const std::set<fs::path>& files) const {
  const std::vector<std::string> lines =
      split_lines(try_read_file(path_ / "contents").value_or(""));
  const std::set<std::string> before(lines.begin(), lines.end());
  std::error_code never_built;
  const auto last_build = fs::last_write_time(path_ / ".ninja_log", never_built);
  std::string contents;
  bool is_stale = false;
  for (const fs::path& file : files) {
    const std::string line = format("{} {}", sha256_file(project / file).hex(), file);
    is_stale |= !before.contains(line) && fs::last_write_time(project / file) <= last_build;
    contents += line + "\n";
  }
  if (is_stale) remove_tree(path_ / "objects");
  update("contents", contents);
}

std::vector<fs::path> default_build_folders(const fs::path& cache_dir) {
  std::vector<fs::path> folders;
  for (const fs::path& project : list_folder(cache_dir / "backend")) {
    for (const fs::path& folder : list_folder(project)) folders.push_back(folder);
  }
  return folders;
}

bool is_orphaned_build_folder(const fs::path& folder) {
  const auto marker = split_lines(try_read_file(folder / marker_name).value_or(""));
  return marker.size() == 2 && !is_folder(marker[1]);
}

bool remove_build_folder(const fs::path& folder) {
  const auto lock = FileLock::try_acquire(folder / "lock");
  if (!lock) return false;
  remove_tree(folder);
  std::error_code not_empty;
  fs::remove(folder.parent_path(), not_empty);
  return true;
}

}  // namespace kw
