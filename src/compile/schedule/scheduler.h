// Decides which compilers run now, among all the launchers of a run. There is no server: they share
// a queue in a file, and the kernel drops the place of one that dies.
//
// The file `queue-1` is one record (encoding.h): the next ticket, the number of places, and for
// each its ticket, whether it runs, and its demand. Byte 0 locks the record. The holder of ticket N
// locks byte 2N for as long as it lives, and byte 2N + 1 for as long as it waits.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "compile/schedule/byte_locks.h"

namespace kw::cc {

struct Demand {
  // The highest goes first; equals go in the order that they came.
  std::uint64_t priority = 0;
  std::uint64_t memory = 0;
  // How many may run together while this one does, itself included. 0 is any number.
  std::uint64_t max_running = 0;
};

// Whether `next` may start beside those running, within `memory` bytes (0 is no limit). With
// nothing running it always may, so that a build cannot come to a halt.
bool can_admit(const Demand& next, const std::vector<Demand>& running, std::uint64_t memory);

// The right to run one program.
class Slot {
 public:
  // Waits for its turn. `queued` is called once it has its place in the line.
  Slot(const fs::path& folder, const Demand& demand, std::uint64_t memory,
       const std::function<void()>& queued = {});

 private:
  ByteLocks queue_;
};

// The slots of a file's finished steps, kept until its next step is in the line. Freed at once,
// each would go to whoever waits, however much longer that next step is. Can be used from several
// threads.
class KeptSlots {
 public:
  // For `limit` at most, as the next step may depend on another that needs this slot.
  void keep(Slot slot, std::chrono::duration<double> limit);
  void free_all();

 private:
  std::mutex mutex_;
  std::vector<std::jthread> keepers_;
};

// The memory that compilers may use together: most of what the machine and the cgroup allow.
std::uint64_t memory_for_compilers();

}  // namespace kw::cc
