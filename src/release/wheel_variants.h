// Wheel variants (PEPs 817 and 825, both drafts), by which uv chooses for a machine's driver and
// GPU.
#pragma once

#include "release/wheel_set.h"

namespace kw {

inline constexpr const char* variants_index = "variants";

// Adds a variant of each CUDA wheel to the set, written into `folder`. Adds findings instead for
// those among which an installer could not choose.
void add_wheel_variants(const fs::path& folder, const Variables& variables, WheelSet& set);

// The text of variant.json, for one wheel, or of NAME-VERSION-variants.json, for all of a version.
std::string variants_json(const std::vector<const ReleasedWheel*>& wheels);

}  // namespace kw
