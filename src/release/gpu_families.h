// Families of GPUs, by which a wheel that is too large for its host can be split.
#pragma once

#include <map>

#include "release/wheel_set.h"

namespace kw {

// Those that the wheel has native code for, by a part of a label: "sm9x", "gfx11x".
std::map<std::string, std::vector<GpuArch>> gpu_families_of(const ReleasedWheel& wheel);

// A hint for a wheel that is over a limit.
std::string what_would_fit(const Candidate& candidate, std::uint64_t limit);

// Adds findings if GitHub would refuse the wheels as the assets of one release.
void require_github_limits(WheelSet& set);

}  // namespace kw
