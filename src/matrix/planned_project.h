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
  // In a job: what the run outside has saved with save_inputs(), which is read in place of the
  // project. So is its copy of `config_file`, unless that is the job's own.
  fs::path saved_inputs;
  bool has_own_config = false;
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

  // Copies the files that the plan was made from. Throws if one has changed since.
  //
  //   source/   the project's own pyproject.toml and kernelwheel.toml
  //   project/  the files that describe it, as the overlay leaves them
  //   config/   the file that --config named
  //   sdist     an empty file, if the project came as one
  void save_inputs(const fs::path& folder) const;
  // What --config named, as a cell is to read it; empty if there is none.
  fs::path saved_config(const fs::path& folder) const;

 private:
  struct Input {
    fs::path name;
    fs::path file;
    std::string identity;
  };

  void read_original(const PlanRequest& request);
  void read_saved(const PlanRequest& request);
  void note_input(const fs::path& name, const fs::path& file);

  fs::path origin_;
  bool is_sdist_ = false;
  std::optional<Scratch> unpacked_;
  std::vector<Input> inputs_;
  Project project_;
  Config config_;
  Plan plan_;
};

}  // namespace kw
