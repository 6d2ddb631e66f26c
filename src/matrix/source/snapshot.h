// The source as it was when a run began. Every cell is staged from it, also in a container or on
// another machine, so nothing that happens to the original afterwards reaches a wheel.
//
// Format 1 of its folder, which lives as long as the run:
//
//   contents, entries  the files, the overlay and git's twins: see source_pack.h
//   objects/N/         git's objects, as hard links
//   config/            a copy of the file that --config named
#pragma once

#include <string>
#include <vector>

#include "matrix/planned_project.h"

namespace kw {

struct Snapshot {
  fs::path folder;

  // Of all that it holds, the same for the same source.
  std::string digest;
  // The project's folder or sdist, without links.
  fs::path origin;
  // What is staged, and the project relative to that.
  fs::path root;
  fs::path project_folder;
  // Files, folders and links.
  std::uint64_t entries = 0;
  // Relative to the root, submodules first.
  std::vector<fs::path> checkouts;
  // The originals that a container is shown.
  std::vector<fs::path> originals;

  // Into an empty private `folder`. What lies in `own_folders` is no source.
  static Snapshot take(const PlannedProject& planned, const fs::path& folder,
                       std::vector<fs::path> own_folders);

  // The pack of a tree that fetch-content names.
  fs::path local_tree(const std::string& name) const { return folder / "trees" / name; }
  // Makes `to` a copy of the root.
  void copy_to(const fs::path& to) const;
};

}  // namespace kw
