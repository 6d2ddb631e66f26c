// Installs and tests finished wheels on this machine, and adds the results to their records.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/config/config.h"
#include "model/test_run.h"

namespace kw {

struct TrialRequest {
  // What `build` wrote, or one cell's folder.
  fs::path folder;
  // For {project}; empty if there is none.
  fs::path project;
  Config config;
  std::vector<std::string> environments;
  std::vector<std::string> only;
  // Merged wheels to install and import, in the place of all that the folder holds.
  std::vector<fs::path> imports_only;
};

struct Trial {
  enum class Status { passed, failed, skipped };

  Status status = Status::failed;
  TestRun run;
  fs::path wheel;
  // Empty for one that did not begin.
  fs::path log;
  double seconds = 0;
  // Why it failed, or was skipped.
  std::optional<Error> error;
  std::vector<std::string> warnings;
};

// One after another, as each may want a whole GPU. Throws if the folder has no cell.
std::vector<Trial> try_wheels(const TrialRequest& request);

std::string trials_text(const std::vector<Trial>& trials);
std::string trials_json(const std::vector<Trial>& trials);
// None failed, and one passed.
bool trials_are_ok(const std::vector<Trial>& trials);

}  // namespace kw
