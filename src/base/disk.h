// How much of the disk files take, when they were last used, and whether there is room left.
#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "base/file.h"

namespace kw {

// Counts as du does: whole blocks, and a file with several names only once.
class DiskMeter {
 public:
  // The bytes at and below `path` that no earlier call counted. Links are not followed.
  std::uint64_t measure(const fs::path& path);

 private:
  std::set<std::pair<std::uint64_t, std::uint64_t>> seen_;
};

// Sets the file's time to now, if it may.
void mark_as_used(const fs::path& file);
// The latest time of the path and of the entries right in it, in seconds since 1970.
std::int64_t last_use(const fs::path& path);

// Of the disk that holds the folder, or would hold it.
bool is_disk_full(fs::path folder);

// Renames it first, for a folder that counts as whole while it has its name.
void remove_whole(const fs::path& folder);

}  // namespace kw
