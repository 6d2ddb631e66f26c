// Reads a project, its config and this machine, and makes the plan. `plan` and `build` start here.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/scratch.h"
#include "model/plan/plan.h"

namespace kw {

struct PlanRequest {
  // A folder or an sdist.
  fs::path project;
  fs::path config_file;
  std::vector<Value> flags;
  std::vector<std::string> environments;
  std::vector<std::string> only;
  Host host;
};

class PlannedProject {
 public:
  explicit PlannedProject(const PlanRequest& request);

  // The folder or sdist that was named, as an absolute path.
  const fs::path& origin() const { return origin_; }
  bool is_sdist() const { return is_sdist_; }
  const Project& project() const { return project_; }
  const Config& config() const { return config_; }
  const Plan& plan() const { return plan_; }

  // Copies the file that --config named into `folder`, and returns the copy; empty if there is
  // none. Throws if any file that the plan was made from has changed since.
  fs::path save_config(const fs::path& folder) const;

 private:
  fs::path origin_;
  bool is_sdist_ = false;
  std::optional<Scratch> unpacked_;
  // The identity of each file that was read.
  std::map<fs::path, std::string> inputs_;
  Project project_;
  Config config_;
  Plan plan_;
};

}  // namespace kw
