// From a folder of wheels to what is published: all of it, or nothing.
#pragma once

#include "release/wheel_set.h"

namespace kw {

struct ReleaseRequest {
  WheelSetRequest wheels;
  // Warnings refuse the release too.
  bool strict = false;

  // Each folder is empty where it is not wanted.
  fs::path index;
  // Where the index is served.
  std::string url;
  // Where the wheels are served, if not beside the index, and a folder of what to upload there.
  std::string base_url;
  fs::path assets;

  fs::path pypi;
  std::string pypi_variant;
  std::optional<std::uint64_t> pypi_size_limit;
};

struct ReleaseResult {
  WheelSet set;
  // How many of the wheels the index did not have.
  std::size_t added = 0;
  std::vector<fs::path> twins;

  bool refused() const { return count_findings(set.findings, Severity::error) != 0; }
};

ReleaseResult make_release(ReleaseRequest request);

}  // namespace kw
