// kernelwheel-index.json, at an index's root: every wheel released into it. All pages are made
// from this file alone.
//
// Format 1 is {"schema": 1, "url": text or null, "wheels": [...]}, with a wheel a line, in the
// order of their release. wheel_json() gives a wheel's fields, and docs/release.md lists them.
// Fields may be added; none changes its meaning.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "release/released_wheel.h"

namespace kw {

constexpr const char* index_state_name = "kernelwheel-index.json";

struct IndexState {
  // Where the index is served, without a final slash; empty if nobody said.
  std::string url;
  std::vector<ReleasedWheel> wheels;

  // What the page and `select` choose among: not the yanked wheels, nor wheel variants.
  IndexState on_offer() &&;
};

// Nothing if the folder has no such file. Throws if it is damaged or newer.
std::optional<IndexState> read_index_state(const fs::path& folder);
std::string format_index_state(const IndexState& state);

nlohmann::ordered_json wheel_json(const ReleasedWheel& wheel);

}  // namespace kw
