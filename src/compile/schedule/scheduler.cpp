#include "compile/schedule/scheduler.h"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>

#include "base/cgroup.h"
#include "base/error.h"
#include "compile/cache/encoding.h"

namespace kw::cc {
namespace {

struct Place {
  std::uint64_t ticket = 0;
  bool running = false;
  Demand demand;
};

std::uint64_t life_lock(std::uint64_t ticket) {
  return 2 * ticket;
}

std::uint64_t waiting_lock(std::uint64_t ticket) {
  return 2 * ticket + 1;
}

// Takes the lock on the queue, which the caller frees, and reads the places that are still alive.
class Queue {
 public:
  Queue(const ByteLocks& locks, std::uint64_t own_ticket) : locks_(locks) {
    locks_.lock(0);
    std::string bytes(locks_.file().size(), '\0');
    locks_.file().read_at(0, bytes);
    try {
      RecordReader record(bytes);
      next_ticket_ = record.number() % (1ULL << 60U);
      for (auto count = record.number(); count > 0; --count) {
        const Place place{record.number() % (1ULL << 60U),
                          record.number() != 0,
                          {record.number(), record.number(), record.number()}};
        if (place.ticket == own_ticket || locks_.is_held_by_another(life_lock(place.ticket))) {
          places_.push_back(place);
        }
      }
    } catch (const Error&) {
      // It is new, or damaged. Those who wait will put themselves back.
      places_.clear();
    }
  }
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  std::uint64_t take_ticket() {
    while (next_ticket_ == 0 || !locks_.try_lock(life_lock(next_ticket_))) ++next_ticket_;
    locks_.lock(waiting_lock(next_ticket_));
    return next_ticket_++;
  }

  void put(const Place& own) {
    std::erase_if(places_, [&](const Place& place) { return place.ticket == own.ticket; });
    places_.push_back(own);
    RecordWriter record;
    record.number(next_ticket_).number(places_.size());
    for (const Place& place : places_) {
      record.number(place.ticket).number(place.running ? 1 : 0).number(place.demand.priority);
      record.number(place.demand.memory).number(place.demand.max_running);
    }
    locks_.file().write_at(0, record.bytes());
  }

  // The ticket of the last who waits in front of `own`; 0 if nobody does.
  std::uint64_t ahead_of(const Place& own) const {
    const auto rank = [](const Place& place) {
      return std::pair(~place.demand.priority, place.ticket);
    };
    const Place* ahead = nullptr;
    for (const Place& place : places_) {
      if (place.running || rank(place) >= rank(own)) continue;
      if (ahead == nullptr || rank(place) > rank(*ahead)) ahead = &place;
    }
    return ahead == nullptr ? 0 : ahead->ticket;
  }

  std::vector<Demand> running() const {
    std::vector<Demand> demands;
    for (const Place& place : places_) {
      if (place.running) demands.push_back(place.demand);
    }
    return demands;
  }

 private:
  const ByteLocks& locks_;
  std::uint64_t next_ticket_ = 1;
  std::vector<Place> places_;
};

}  // namespace

bool can_admit(const Demand& next, const std::vector<Demand>& running, std::uint64_t memory) {
  const auto has_room = [&](const Demand& demand) {
    return demand.max_running == 0 || running.size() < demand.max_running;
  };
  std::uint64_t needed = next.memory;
  for (const Demand& demand : running) needed += demand.memory;
  return running.empty() || (has_room(next) && std::ranges::all_of(running, has_room) &&
                             (memory == 0 || needed <= memory));
}

Slot::Slot(const fs::path& folder, const Demand& demand, std::uint64_t memory,
           const std::function<void()>& queued)
    : queue_(folder / "queue-1") {
  Place own{.demand = demand};
  while (true) {
    Queue queue(queue_, own.ticket);
    const bool is_new = own.ticket == 0;
    if (is_new) own.ticket = queue.take_ticket();
    const std::uint64_t ahead = queue.ahead_of(own);
    own.running = ahead == 0 && can_admit(demand, queue.running(), memory);
    if (is_new || own.running) queue.put(own);
    if (own.running) queue_.unlock(waiting_lock(own.ticket));
    queue_.unlock(0);
    if (is_new && queued) queued();
    if (own.running) return;
    // Only the first in line polls; each of the others sleeps until the one before it has started.
    if (ahead == 0) {
      usleep(4000);
    } else {
      queue_.lock(waiting_lock(ahead));
      queue_.unlock(waiting_lock(ahead));
    }
  }
}

void KeptSlots::keep(Slot slot, std::chrono::duration<double> limit) {
  const std::scoped_lock lock(mutex_);
  keepers_.emplace_back(
      [limit](const std::stop_token& stop, Slot /*kept*/) {
        std::mutex mutex;
        std::unique_lock waiting(mutex);
        std::condition_variable_any().wait_for(waiting, stop, limit, [] { return false; });
      },
      std::move(slot));
}

void KeptSlots::free_all() {
  const std::scoped_lock lock(mutex_);
  keepers_.clear();
}

std::uint64_t memory_for_compilers() {
  const auto installed =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const std::uint64_t limit = std::min(installed, ControlGroup().memory().value_or(installed));
  // The rest is for the backends, each of which has imported torch, and for the system.
  return limit / 5 * 4;
}

}  // namespace kw::cc
