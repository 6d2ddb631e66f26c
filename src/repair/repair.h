// The three things that can be asked of one wheel: repair it, show it, or change its label.
//
// Each reads the wheel once, prints nothing, throws Error, and may run beside the others.
#pragma once

#include "repair/options.h"
#include "repair/report.h"
#include "repair/wheel_draft.h"

namespace kw {

struct RepairRequest {
  fs::path wheel;
  RepairOptions options;
  WriteOptions output;
  // Replaces the local version in the same pass.
  std::optional<std::string> label;
  // Added to METADATA, unless it has them.
  std::vector<std::string> requirements;
  // Takes what is stripped; empty to drop that.
  fs::path debug_folder;
  bool dry_run = false;
  // Passes a pure wheel through, instead of refusing it.
  bool allow_pure = false;
};

RepairReport repair_wheel(const RepairRequest& request);

ShowReport show_wheel(const fs::path& wheel, const RepairOptions& options, bool allow_pure,
                      unsigned threads);

// An empty label removes the local version. Without one, the wheel is only copied.
RepairReport retag_wheel(const fs::path& wheel, const std::optional<std::string>& label,
                         const WriteOptions& output,
                         const std::vector<std::string>& requirements = {});

}  // namespace kw
