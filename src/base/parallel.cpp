#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace kw {
namespace {

// The quota of the cgroup that a container sees as its root, rounded up to whole cores.
std::optional<std::uint64_t> cpu_quota() {
  const auto text = [](const char* name) {
    return try_read_file(fs::path("/sys/fs/cgroup") / name).value_or("");
  };
  std::vector<std::string> fields = split_list(text("cpu.max"));
  if (fields.empty())
    fields = split_list(text("cpu/cpu.cfs_quota_us") + text("cpu/cpu.cfs_period_us"));
  if (fields.size() != 2) return std::nullopt;
  const auto quota = parse_number(fields[0]);
  const auto period = parse_number(fields[1]);
  if (!quota || !period || *period == 0) return std::nullopt;
  return (*quota + *period - 1) / *period;
}

}  // namespace

unsigned cpu_count() {
  cpu_set_t mask;
  std::uint64_t count = sched_getaffinity(0, sizeof mask, &mask) == 0
                            ? static_cast<unsigned>(CPU_COUNT(&mask))
                            : std::thread::hardware_concurrency();
  count = std::min(count, cpu_quota().value_or(count));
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
