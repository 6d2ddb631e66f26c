// A merged wheel's name, tags and requirements, which admit exactly the cells that it holds.
#pragma once

#include "release/merge/merge_input.h"

namespace kw {

struct MergedMetadata {
  WheelName name;
  std::string metadata;
  std::string wheel_file;
};

// Throws if the wheels' requirements differ in a way that markers cannot say.
MergedMetadata merge_metadata(const std::vector<MergeInput>& inputs,
                              std::vector<std::string>& notes);

}  // namespace kw
