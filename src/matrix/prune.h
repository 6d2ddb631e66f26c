// Frees the disk that kernelwheel takes, beginning with what has gone unused for longest.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "matrix/disk_use.h"

namespace kw {

struct PruneRequest {
  fs::path cache_dir;
  Host host;
  // In seconds.
  std::optional<double> older_than;
  std::optional<std::uint64_t> max_size;
  bool dry_run = false;
};

struct PruneResult {
  std::vector<DiskPiece> removed;
  // What was due to go, each with the reason why it stays.
  std::vector<std::pair<std::string, std::string>> kept;
  std::uint64_t size_before = 0;
  std::uint64_t size_after = 0;
};

// Also removes what nothing can use again, whatever its age.
PruneResult prune(const PruneRequest& request);

std::string prune_text(const PruneResult& result, bool dry_run);
std::string prune_json(const PruneResult& result, bool dry_run);

}  // namespace kw
