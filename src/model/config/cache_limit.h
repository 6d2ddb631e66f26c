// The size that the compile cache may reach, in a build and when the launcher is used alone.
#pragma once

#include <cstdint>

namespace kw {

constexpr std::uint64_t default_cache_limit = 10'000'000'000;

}  // namespace kw
