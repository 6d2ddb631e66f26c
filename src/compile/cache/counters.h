// What the cache has done since it was last cleared.
//
// The file `counters-1` has a line a counter: its value, a space and its name. It is rewritten in
// place under a lock; a line that does not parse is dropped.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/file.h"

namespace kw::cc {

using Counters = std::map<std::string, std::uint64_t>;

namespace counter {
constexpr const char* hits = "hits";
constexpr const char* misses = "misses";
constexpr const char* step_hits = "step hits";
constexpr const char* failures = "failures";
constexpr const char* faults = "faults";
// Followed by the reason.
constexpr const char* uncached = "uncached: ";
}  // namespace counter

// Holds the lock for as long as it lives.
class CounterFile {
 public:
  explicit CounterFile(const fs::path& store);

  std::uint64_t get(const std::string& name) { return counters_[name]; }
  void set(const std::string& name, std::uint64_t value);
  void add(const Counters& counts);
  void clear();

 private:
  void write() const;

  FileLock lock_;
  Counters counters_;
};

// Needs no right to write.
Counters read_counters(const fs::path& store);

}  // namespace kw::cc
