#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "base/cgroup.h"

namespace kw {

unsigned cpu_count() {
  cpu_set_t mask;
  std::uint64_t count = sched_getaffinity(0, sizeof mask, &mask) == 0
                            ? static_cast<unsigned>(CPU_COUNT(&mask))
                            : std::thread::hardware_concurrency();
  count = std::min(count, ControlGroup().cores().value_or(count));
  return std::max(1U, static_cast<unsigned>(count));
}

void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto drain = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        failures[index] = std::current_exception();
        next = count;
      }
    }
  };
  {
    std::vector<std::jthread> others;
    for (std::size_t i = 1; i < std::min<std::size_t>(threads, count); ++i)
      others.emplace_back(drain);
    drain();
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace kw
