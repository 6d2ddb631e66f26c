// The compile cache on disk: values by key, within a size limit. It never fails a compile: what
// cannot be read is a miss, what cannot be written is dropped, and the first such fault is kept.
//
// Format 1 of its folder:
//
//   entries/ab/cdef...  a sealed entry (entry.h), named by its key; its time is its last use's
//   counters-1          see counters.h
//   digests-1           see file_digests.h
//   misses-1            see history.h
//   locks, queue-1      who is compiling what
//   last-run            its time is that at which the last build began
//   team-down           its time is that of the last fault of the team cache that it names
//
// A key covers the kind and format of its value, so new ones can lie beside the old.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/sha256.h"
#include "compile/cache/counters.h"
#include "compile/request/settings.h"
#include "compile/schedule/byte_locks.h"

namespace kw::cc {

// Can be used from several threads.
class Store {
 public:
  // With the cache off, it holds nothing and takes nothing.
  explicit Store(const LauncherSettings& settings);

  bool enabled() const { return !folder_.empty(); }
  const fs::path& folder() const { return folder_; }

  enum class Tier : std::uint8_t { local, team };
  std::optional<std::string> get(const Digest& key, Tier tier = Tier::local);
  void put(const Digest& key, std::string_view value, Tier tier = Tier::local);
  // For values that never change under their key: these use both tiers, and keep a local copy.
  std::optional<std::string> fetch(const Digest& key);
  void publish(const Digest& key, std::string_view value);

  // The right to work on `key`, for as long as it is kept.
  struct Claim {
    // Another has it, and we did not wait.
    bool taken = false;
    std::optional<ByteLocks> lock;
  };
  Claim claim(const Digest& key, bool wait = true);

  void count(const std::string& counter);
  // Writes the counts, and removes the entries unused for longest if the cache is over its limit.
  void finish();

  void note_fault(const Error& error);
  // Empty if all went well.
  std::string fault() const;

 private:
  // Does nothing while the team's cache is left alone after a fault.
  void with_team(const std::function<void(TeamCache&)>& use);

  fs::path folder_;
  std::uint64_t limit_;
  mutable std::mutex mutex_;
  Counters counts_;
  std::string fault_;
  std::mutex team_mutex_;
  std::optional<TeamSettings> team_settings_;
  std::unique_ptr<TeamCache> team_;
  bool team_takes_entries_ = false;
};

struct StoreContents {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

// Any of them may be removed at any time.
std::vector<fs::path> entry_files(const fs::path& folder);
StoreContents measure_store(const fs::path& folder);
// Also resets the counters. Compiles may run meanwhile.
void clear_store(const fs::path& folder);

}  // namespace kw::cc
