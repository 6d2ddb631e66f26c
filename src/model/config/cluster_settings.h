// The settings for building on many machines.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/config/shard.h"

namespace kw {

struct ClusterSettings {
  enum class Executor { local, slurm };

  Executor executor = Executor::local;
  // Whether a group holds all the torch versions of its toolkit.
  bool groups_by_toolkit = false;
  std::optional<Shard> compile_shard;
  fs::path compile_times;
  // The compile shards of each group.
  unsigned spread = 1;
  // Seconds; 0 for none.
  double time_limit = 0;
  // For each job; 0 when nobody said.
  unsigned cpus = 0;
  // Bytes for each job; unset when nobody said, and 0 to request none.
  std::optional<std::uint64_t> memory;
  // Running at a time; 0 for no limit.
  unsigned max_jobs = 0;
  unsigned retries = 2;
  // Words for sbatch's command line.
  std::vector<std::string> sbatch_options;
};

}  // namespace kw
