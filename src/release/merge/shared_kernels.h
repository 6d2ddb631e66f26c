// Moves the device code that several of a merged wheel's libraries hold into one library of its
// own.
#pragma once

#include "release/merge/merge_plan.h"

namespace kw {

// Adds that library to the plan, and gives each changed binary its contents.
void share_kernels(const std::string& distribution, unsigned threads, MergePlan& plan);

}  // namespace kw
