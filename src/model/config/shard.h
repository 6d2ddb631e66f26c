// One of several parts of a build, each for a machine of its own.
#pragma once

#include <string>
#include <string_view>

namespace kw {

struct Shard {
  // From 1.
  std::size_t index = 1;
  std::size_t count = 1;

  // "2/8".
  static Shard parse(std::string_view text);
  std::string str() const;
};

}  // namespace kw
