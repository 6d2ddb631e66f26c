#include "compile/schedule/scheduler.h"

#include <gtest/gtest.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "compile/cache/encoding.h"
#include "compile/schedule/runner.h"

namespace kw::cc {
namespace {

TEST(Scheduler, AdmitsWhatFits) {
  const Demand step{.memory = 3, .max_running = 16};
  EXPECT_TRUE(can_admit(step, {step}, 6));
  EXPECT_FALSE(can_admit(step, {step, step}, 6));
  EXPECT_TRUE(can_admit(step, {step, step}, 0));
  EXPECT_TRUE(can_admit({.memory = 100}, {}, 6));
}

TEST(Scheduler, LeavesARetryAlone) {
  const Demand alone{.max_running = 1};
  EXPECT_FALSE(can_admit(alone, {{}}, 0));
  EXPECT_FALSE(can_admit({}, {alone}, 0));
}

TEST(Scheduler, HistoryReplacesAGuessButDelaysNoPreprocessor) {
  const StepCost known{.memory = 5, .milliseconds = 300};
  EXPECT_EQ(demand_of(known, unknown_cost, 2).priority, 300U);
  EXPECT_EQ(demand_of({}, unknown_cost, 2).priority, unknown_cost.milliseconds);
  EXPECT_EQ(demand_of(known, {.milliseconds = goes_first}, 2).priority, goes_first);
  EXPECT_EQ(demand_of(known, {.milliseconds = goes_first}, 2).memory, 5U);
}

TEST(Scheduler, AFilesEarlierTimeRanksAllButItsPreprocessing) {
  EXPECT_EQ(demand_of({}, unknown_cost, 2, 50'000).priority, 50'000U);
  EXPECT_EQ(demand_of({}, {.milliseconds = goes_first}, 2, 50'000).priority, goes_first);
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

TEST(Scheduler, AFilesNextStepIsNotOvertakenByAShorterOne) {
  const TempDir folder;
  KeptSlots kept;
  kept.keep(Slot(folder.path(), {}, 0), std::chrono::hours(1));
  std::atomic<bool> shorter_ran = false;
  std::jthread shorter([&] {
    const Slot slot(folder.path(), {.priority = 1, .max_running = 1}, 0);
    shorter_ran = true;
  });
  wait_for_places(folder.path(), 2);
  {
    const Slot next(folder.path(), {.priority = 2, .max_running = 1}, 0, [&] { kept.free_all(); });
    EXPECT_FALSE(shorter_ran);
  }
  shorter.join();
  EXPECT_TRUE(shorter_ran);
}

TEST(Scheduler, AKeptSlotIsFreedWhenNoStepFollows) {
  const TempDir folder;
  KeptSlots kept;
  kept.keep(Slot(folder.path(), {}, 0), std::chrono::milliseconds(20));
  EXPECT_NO_THROW(Slot(folder.path(), {.max_running = 1}, 0));
}

}  // namespace
}  // namespace kw::cc
