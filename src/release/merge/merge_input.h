// The wheels to merge: which Python and torch each is for, and whether they belong together.
#pragma once

#include <functional>

#include "check/contents.h"
#include "check/stack_claims.h"
#include "model/build_summary.h"
#include "model/merged_wheel.h"

namespace kw {

struct MergeInput {
  Contents contents;
  // Its `binaries` are filled in by the plan.
  MergedCell cell;
  // Its version, with a label that names no torch.
  Version version;
  Label stack;

  const Wheel& wheel() const { return *contents.wheel; }
};

using ReadBuild = std::function<std::optional<BuildSummary>(const fs::path& folder)>;

// The newest torch and Python first, and each cell once. Throws unless they are of one project,
// version, toolkit and CPU.
std::vector<MergeInput> read_merge_inputs(const std::vector<fs::path>& wheels,
                                          const ReadBuild& read_build, unsigned threads);

// "1.0+cu130" for 1.0+cu130torch2.11 and for 1.0+pt211cu130.
Version without_torch(const Version& version);

}  // namespace kw
