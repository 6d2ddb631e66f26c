// Many cells' wheels become one, which chooses among them when it is loaded.
#pragma once

#include "release/merge/merge_plan.h"
#include "repair/wheel_draft.h"

namespace kw {

struct MergeRequest {
  std::vector<fs::path> wheels;
  ReadBuild read_build;
  MergeOptions options;
  WriteOptions output;
};

struct MergeReport {
  fs::path output;
  MergedWheel manifest;
  // Of the wheels that went in.
  std::uint64_t total_size = 0;
  std::uint64_t largest_size = 0;
  std::uint64_t size = 0;
  std::vector<std::string> notes;

  std::string text() const;
  std::string json() const;
};

// The result does not depend on the order of the wheels, or on the number of threads.
MergeReport merge_wheels(const MergeRequest& request);

}  // namespace kw
