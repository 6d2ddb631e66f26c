// What `kernelwheel cache` shows: how full the cache is, how it has served, and why compiles
// missed.
#pragma once

#include <string>
#include <vector>

#include "compile/cache/counters.h"
#include "compile/cache/store.h"
#include "compile/request/settings.h"
#include "compile/schedule/history.h"

namespace kw::cc {

struct CacheStats {
  fs::path folder;
  StoreContents contents;
  std::uint64_t limit = 0;
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t step_hits = 0;
  std::uint64_t failures = 0;
  std::uint64_t faults = 0;
  std::uint64_t uncached = 0;
  Counters uncached_reasons;
  // All that builds take, by its kind.
  std::vector<std::pair<std::string, std::uint64_t>> disk;
};

CacheStats cache_stats(const LauncherSettings& settings);
// The latest miss of each source whose path holds `part`, the oldest first.
std::vector<Miss> latest_misses(const fs::path& store, const std::string& part);

std::string to_text(const CacheStats& stats);
std::string to_json(const CacheStats& stats);
std::string to_text(const std::vector<Miss>& misses);
std::string to_json(const std::vector<Miss>& misses);

}  // namespace kw::cc
