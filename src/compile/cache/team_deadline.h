// Gives each request to a team's cache a deadline. A call on a hung mount cannot be interrupted, so
// another process makes the calls, and can be left behind.
#pragma once

#include <functional>
#include <memory>

#include "base/error.h"
#include "compile/cache/team_cache.h"

namespace kw::cc {

// After it, the cache can be used for nothing more.
class TeamTimeout : public Error {
 public:
  using Error::Error;
};

// `open` runs in that process, under the same deadline.
std::unique_ptr<TeamCache> with_deadline(double seconds,
                                         const std::function<std::unique_ptr<TeamCache>()>& open);

}  // namespace kw::cc
