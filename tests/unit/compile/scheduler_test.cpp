#include "compile/scheduler.h"

#include <gtest/gtest.h>

#include <mutex>
#include <thread>

#include "compile/record.h"

namespace kw::cc {
namespace {

TEST(Scheduler, AdmitsWhatFits) {
  const Demand step{.memory = 3, .company = 16};
  EXPECT_TRUE(can_admit(step, {step}, 6));
  EXPECT_FALSE(can_admit(step, {step, step}, 6));
  EXPECT_TRUE(can_admit(step, {step, step}, 0));
  EXPECT_TRUE(can_admit({.memory = 100}, {}, 6));
}

TEST(Scheduler, LeavesARetryAlone) {
  const Demand alone{.company = 1};
  EXPECT_FALSE(can_admit(alone, {{}}, 0));
  EXPECT_FALSE(can_admit({}, {alone}, 0));
}

void wait_for_places(const fs::path& folder, std::uint64_t count) {
  while (true) {
    const ByteLocks locks(folder / "queue-1");
    locks.lock(0);
    const std::string bytes = read_file(folder / "queue-1");
    RecordReader record(bytes);
    record.number();
    if (record.number() == count) return;
    locks.unlock(0);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

TEST(Scheduler, StartsTheLongestFirstWhenMemoryIsFree) {
  const TempDir folder;
  std::vector<std::uint64_t> order;
  std::mutex mutex;
  std::vector<std::jthread> waiters;
  {
    const Slot running(folder.path(), {.memory = 4}, 6);
    for (const std::uint64_t priority : {2, 4, 1, 3}) {
      waiters.emplace_back([&, priority] {
        const Slot slot(folder.path(), {.priority = priority, .memory = 4}, 6);
        const std::scoped_lock lock(mutex);
        order.push_back(priority);
      });
      wait_for_places(folder.path(), waiters.size() + 1);
    }
  }
  waiters.clear();
  EXPECT_EQ(order, (std::vector<std::uint64_t>{4, 3, 2, 1}));
}

}  // namespace
}  // namespace kw::cc
