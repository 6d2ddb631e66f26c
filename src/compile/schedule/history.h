// What is remembered of a source file's last compile: its request, to explain the next miss, and
// what its steps cost, to schedule them.
//
// Format 1 is a record (encoding.h): the number of key fields, each a label and a digest; then the
// number of steps, each a name, peak bytes and milliseconds.
// The file `misses-1` is a text field a miss, each a record of Unix time, source and reason.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "compile/cache/store.h"
#include "compile/request/request_key.h"

namespace kw::cc {

struct StepCost {
  std::uint64_t memory = 0;
  std::uint64_t milliseconds = 0;
};

// Costs can be read and noted from several threads.
class History {
 public:
  History(Store& store, const std::string& stable_source_path);

  std::optional<StepCost> cost_of(const std::string& step) const;
  void note_cost(const std::string& step, const StepCost& cost);
  // How `request` differs from the last one for this source.
  std::string explain(const RequestKey& request) const;
  void save(const RequestKey& request);

 private:
  Store& store_;
  Digest key_;
  std::vector<KeyField> fields_;
  mutable std::mutex mutex_;
  std::map<std::string, StepCost> costs_;
};

struct Miss {
  std::uint64_t time = 0;
  std::string source;
  std::string reason;
};

// Only the latest few thousand are kept.
void log_miss(const fs::path& store, const std::string& source, const std::string& reason);
// The oldest first.
std::vector<Miss> read_misses(const fs::path& store);

}  // namespace kw::cc
