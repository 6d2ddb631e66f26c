// How many cores this process may use, and spreading work over them.
#pragma once

#include <cstddef>
#include <functional>

namespace kw {

// The cores that the affinity mask and the cgroup's CPU quota allow.
unsigned cpu_count();

// Calls `work` for 0 to count - 1, starting them in order, on up to `threads` threads. After a
// call throws, no more are started, and the exception of the lowest index is rethrown.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& work);

}  // namespace kw
