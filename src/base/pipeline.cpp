#include "base/pipeline.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/parallel.h"

namespace kw {
namespace {

// Every thread takes whichever step is ready, consumers first, so none is idle while any is.
class Scheduler {
 public:
  explicit Scheduler(const Pipeline& pipeline)
      : pipeline_(pipeline), worked_(pipeline.items), consumers_(pipeline.consumers.size()) {}

  void serve() {
    std::unique_lock lock(mutex_);
    try {
      while (!failed_ && consumed_ < pipeline_.items) {
        if (!consume(lock) && !produce(lock)) changed_.wait(lock);
      }
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      failed_ = true;
      changed_.notify_all();
      throw;
    }
  }

 private:
  struct Cursor {
    std::size_t next = 0;
    bool busy = false;
  };

  std::size_t advance(std::unique_lock<std::mutex>& lock, Cursor& cursor,
                      const Pipeline::Step& step) {
    const std::size_t item = cursor.next;
    cursor.busy = true;
    lock.unlock();
    step(item);
    lock.lock();
    cursor = {.next = item + 1};
    changed_.notify_all();
    return item;
  }

  bool consume(std::unique_lock<std::mutex>& lock) {
    for (std::size_t i = 0; i < consumers_.size(); ++i) {
      Cursor& cursor = consumers_[i];
      if (cursor.busy || cursor.next == pipeline_.items || !worked_[cursor.next]) continue;
      advance(lock, cursor, pipeline_.consumers[i]);
      consumed_ = std::ranges::min(consumers_, {}, &Cursor::next).next;
      return true;
    }
    return false;
  }

  bool produce(std::unique_lock<std::mutex>& lock) {
    if (starter_.busy || starter_.next >= std::min(pipeline_.items, consumed_ + pipeline_.window)) {
      return false;
    }
    const std::size_t item = advance(lock, starter_, pipeline_.start);
    lock.unlock();
    pipeline_.work(item);
    lock.lock();
    worked_[item] = true;
    changed_.notify_all();
    return true;
  }

  const Pipeline& pipeline_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<bool> worked_;
  Cursor starter_;
  std::vector<Cursor> consumers_;
  std::size_t consumed_ = 0;
  bool failed_ = false;
};

}  // namespace

void run_pipeline(const Pipeline& pipeline, unsigned threads) {
  Scheduler scheduler(pipeline);
  parallel_for(std::min<std::size_t>(threads, pipeline.items), threads,
               [&](std::size_t) { scheduler.serve(); });
}

}  // namespace kw
