// The wheels of a folder, each read, checked and placed in the matrix.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/cell.h"
#include "release/released_wheel.h"

namespace kw {

struct WheelSetRequest {
  fs::path folder;
  // Outputs, which may lie inside it.
  std::vector<fs::path> skipped_folders;
  // What a folder tells about the build of its wheel.
  std::function<std::optional<BuildSummary>(const fs::path&)> read_build;
  // The plan's. Empty if there is none.
  std::vector<Cell> cells;
  // Only some of the plan's cells were asked for, so other wheels are no surprise.
  bool cells_are_narrowed = false;
  // For a wheel that is of no cell.
  Settings settings;
  std::vector<std::string> ignore;
  bool requires_tests = false;
};

struct Candidate {
  fs::path path;
  ReleasedWheel wheel;
  std::optional<MergedWheel> merged;
  std::optional<BuildSummary> build;
  // The plan's cells that it serves, or else the one that built it.
  std::vector<std::string> cells;
  CheckRequest check;
  // Its METADATA file.
  std::string metadata;

  // Its cells, or else its file.
  std::string title() const;
};

struct WheelSet {
  std::vector<Candidate> wheels;
  // Any error refuses the release. Each names cells or files as its member.
  Findings findings;
};

// The plan's cells, and after each those that its wheel is meant to serve as well.
std::vector<Cell> cells_to_serve(const std::vector<Cell>& built);

// Throws only where the folder has no wheel, or cannot be read.
WheelSet examine_wheels(const WheelSetRequest& request);

}  // namespace kw
