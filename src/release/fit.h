// Whether one released wheel would install and run on a target, and how well.
#pragma once

#include "release/released_wheel.h"
#include "release/target.h"

namespace kw {

struct Fit {
  // Why it would not run; empty if it would.
  std::vector<std::string> objections;
  // What the user should know if it is chosen.
  std::vector<std::string> warnings;
  // On the GPU that fares worst.
  Support support = Support::native;
};

// Why installers would pass the wheel over, by its tags alone; empty if they would take it.
std::string objection_to_tags(const ReleasedWheel& wheel, const InstallTarget& target);

// By its torch, its toolkit and its device code.
Fit judge_fit(const ReleasedWheel& wheel, const InstallTarget& target);

}  // namespace kw
