// From a folder of wheels to what is published: all of it, or nothing.
#pragma once

#include "release/index_upkeep.h"
#include "release/merge/merge_plan.h"
#include "release/wheel_set.h"

namespace kw {

struct ReleaseRequest {
  WheelSetRequest wheels;
  // Warnings refuse the release too.
  bool strict = false;
  std::optional<MergeOptions> merge;
  // Installs and imports merged wheels in each of their cells, and tells what went wrong.
  std::function<Findings(const std::vector<fs::path>&)> try_merged;
  bool splits_gpus = false;
  bool has_wheel_variants = false;
  bool has_toolkit_indexes = false;
  IndexUpkeep upkeep;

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
