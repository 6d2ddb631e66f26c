// Reads a project, its config and this machine, and makes the plan. `plan` and `build` start here.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/scratch.h"
#include "model/plan.h"

namespace kw {

struct PlanRequest {
  // A folder or an sdist.
  fs::path project;
  fs::path config_file;
  std::vector<Value> flags;
  std::vector<std::string> environments;
  std::vector<std::string> only;
};

class PlannedProject {
 public:
  explicit PlannedProject(const PlanRequest& request);

  // The folder or sdist that was named, as an absolute path.
  const fs::path& origin() const { return origin_; }
  bool is_sdist() const { return unpacked_.has_value(); }
  const Project& project() const { return project_; }
  const Config& config() const { return config_; }
  const Plan& plan() const { return plan_; }

 private:
  fs::path origin_;
  std::optional<Scratch> unpacked_;
  Project project_;
  Config config_;
  Plan plan_;
};

}  // namespace kw
