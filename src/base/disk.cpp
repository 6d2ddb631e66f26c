#include "base/disk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

namespace kw {
namespace {

std::int64_t time_of(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? status.st_mtim.tv_sec : 0;
}

}  // namespace

std::uint64_t DiskMeter::measure(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !seen_.emplace(status.st_dev, status.st_ino).second)
    return 0;
  auto bytes = static_cast<std::uint64_t>(status.st_blocks) * 512;
  if (!S_ISDIR(status.st_mode)) return bytes;
  for (const fs::path& entry : list_folder(path)) bytes += measure(entry);
  return bytes;
}

void mark_as_used(const fs::path& file) {
  utimensat(AT_FDCWD, file.c_str(), nullptr, 0);
}

std::int64_t last_use(const fs::path& path) {
  std::int64_t latest = time_of(path);
  for (const fs::path& entry : list_folder(path)) latest = std::max(latest, time_of(entry));
  return latest;
}

bool is_disk_full(fs::path folder) {
  constexpr std::uintmax_t least_room = 65536;
  while (folder.has_relative_path() && !is_folder(folder)) folder = folder.parent_path();
  std::error_code unknown;
  const fs::space_info space = fs::space(folder, unknown);
  return !unknown && space.capacity > 0 && space.available < least_room;
}

void remove_whole(const fs::path& folder) {
  const fs::path doomed = folder.parent_path() / "removed";
  if (folder != doomed) {
    remove_tree(doomed);
    fs::rename(folder, doomed);
  }
  remove_tree(doomed);
}

}  // namespace kw
