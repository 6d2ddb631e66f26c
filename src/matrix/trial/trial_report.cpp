// The results of `kernelwheel test`, for people and for programs.
#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "matrix/trial/trials.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

const char* trial_status(const Trial& trial) {
  return std::array{"passed", "failed", "skipped"}.at(static_cast<std::size_t>(trial.status));
}

}  // namespace

bool trials_are_ok(const std::vector<Trial>& trials) {
  return std::ranges::count(trials, Trial::Status::failed, &Trial::status) == 0 &&
         std::ranges::count(trials, Trial::Status::passed, &Trial::status) > 0;
}

std::string trials_text(const std::vector<Trial>& trials) {
  std::vector<std::vector<std::string>> rows = {{"cell", "result", "time", "on"}};
  for (const Trial& trial : trials) {
    const std::string gpus = trial.run.gpus.empty() ? "no GPU" : join(trial.run.gpus, ", ");
    rows.push_back(
        {trial.run.cell, trial_status(trial), format_duration(trial.seconds),
         trial.status == Trial::Status::skipped ? format("-, as {}", trial.error->what()) : gpus});
  }
  return format_table(rows);
}

std::string trials_json(const std::vector<Trial>& trials) {
  Json cells = Json::array();
  for (const Trial& trial : trials) {
    const auto& error = trial.error;
    cells.push_back({{"name", trial.run.cell},
                     {"status", trial_status(trial)},
                     {"wheel", trial.wheel.native()},
                     {"gpus", trial.run.gpus},
                     {"seconds", trial.seconds},
                     {"warnings", trial.warnings},
                     {"error", error ? Json{{"message", error->what()},
                                            {"cause", error->cause()},
                                            {"hint", error->hint()}}
                                     : Json()},
                     {"log", or_null(trial.log.native())}});
  }
  return dump_json({{"schema", 1}, {"ok", trials_are_ok(trials)}, {"cells", cells}});
}

}  // namespace kw
