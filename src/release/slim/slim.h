// A finished wheel becomes smaller.
#pragma once

#include <functional>

#include "release/slim/savings.h"
#include "repair/wheel_draft.h"

namespace kw {

struct SlimReport {
  fs::path input;
  // Empty if nothing was written.
  fs::path output;
  std::uint64_t size_before = 0;
  std::uint64_t installed_before = 0;
  std::uint64_t size = 0;
  std::uint64_t installed = 0;
  std::vector<Saving> savings;
  std::vector<std::string> warnings;

  std::string estimate_text() const;
  std::string result_text() const;
};

struct SlimRequest {
  fs::path wheel;
  SlimOptions options;
  WriteOptions output;
  bool dry_run = false;
  // Replaces its local version.
  std::optional<std::string> label;
  // Called with the estimate, before the long work.
  std::function<void(const SlimReport&)> on_estimate;
};

// Throws if the wheel has no code for a GPU that it is to keep.
SlimReport slim_wheel(const SlimRequest& request);

std::string slims_as_json(const std::vector<SlimReport>& reports);

}  // namespace kw
