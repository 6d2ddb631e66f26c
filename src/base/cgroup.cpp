#include "base/cgroup.h"

#include <algorithm>

#include "base/text.h"

namespace kw {
namespace {

std::string text_of(const fs::path& file) {
  return try_read_file(file).value_or("");
}

void lower(std::optional<std::uint64_t>& limit, std::optional<std::uint64_t> other) {
  if (other) limit = std::min(limit.value_or(*other), *other);
}

}  // namespace

std::vector<fs::path> ControlGroup::folders(const std::string& controller) const {
  std::vector<fs::path> folders;
  for (const std::string& line : split_lines(text_of(root_ / "proc/self/cgroup"))) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() != 3) continue;
    const bool unified = fields[1].empty();
    if (!unified && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    const fs::path mount = root_ / "sys/fs/cgroup" / (unified ? "" : controller);
    // In a container the group's own folder is often mounted as the root.
    for (fs::path group = fs::path(fields[2]).relative_path();; group = group.parent_path()) {
      folders.push_back(mount / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

std::optional<std::uint64_t> ControlGroup::cores() const {
  std::optional<std::uint64_t> limit;
  for (const fs::path& folder : folders("cpu")) {
    const std::vector<std::string> fields =
        split_list(text_of(folder / "cpu.max") + text_of(folder / "cpu.cfs_quota_us") +
                   text_of(folder / "cpu.cfs_period_us"));
    if (fields.size() != 2) continue;
    const auto quota = parse_number(fields[0]);
    const std::uint64_t period = parse_number(fields[1]).value_or(0);
    if (quota && period > 0) lower(limit, (*quota + period - 1) / period);
  }
  return limit;
}

std::optional<std::uint64_t> ControlGroup::memory() const {
  std::optional<std::uint64_t> limit;
  for (const fs::path& folder : folders("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      lower(limit, parse_number(trim(text_of(folder / name))));
    }
  }
  return limit;
}

}  // namespace kw
