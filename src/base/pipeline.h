// Work on a sequence of items that is parallel in the middle and in order at both ends.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace kw {

struct Pipeline {
  using Step = std::function<void(std::size_t item)>;

  std::size_t items = 0;
  // How many may be started and not yet consumed, which bounds the memory that they hold.
  std::size_t window = 1;
  // One item at a time, in order.
  Step start;
  // Any number at a time.
  Step work;
  // Each takes the worked items one at a time and in order, but beside the other consumers.
  std::vector<Step> consumers;
};

// Stops early when a step throws, and rethrows.
void run_pipeline(const Pipeline& pipeline, unsigned threads);

}  // namespace kw
