// Replaces a checked set of wheels by fewer merged ones, or by more and smaller ones.
#pragma once

#include "release/merge/merge_plan.h"
#include "release/wheel_set.h"

namespace kw {

// One wheel for each toolkit and CPU. Both write into `folder`, and check what they wrote.
void merge_set(const WheelSetRequest& request, const MergeOptions& options, const fs::path& folder,
               WheelSet& set);

// One wheel for each family of GPUs, with that in its label.
void split_set(const WheelSetRequest& request, const fs::path& folder, WheelSet& set);

}  // namespace kw
