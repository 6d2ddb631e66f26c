#include "model/test_run.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/read_json.h"

namespace kw {

void add_test_run(const TestRun& run, std::vector<TestRun>& runs) {
  const auto replaces = [](const TestRun& later, const TestRun& earlier) {
    return later.cell == earlier.cell && later.gpus == earlier.gpus && later.time >= earlier.time &&
           (later.had_command || !earlier.had_command);
  };
  std::erase_if(runs, [&](const TestRun& other) { return replaces(run, other); });
  if (std::ranges::none_of(runs, [&](const TestRun& other) { return replaces(other, run); }))
    runs.push_back(run);
}

nlohmann::ordered_json test_runs_json(const std::vector<TestRun>& runs) {
  auto list = nlohmann::ordered_json::array();
  for (const TestRun& run : runs) {
    list.push_back({{"cell", run.cell},
                    {"ok", run.ok},
                    {"time", run.time},
                    {"gpus", run.gpus},
                    {"driver", run.driver},
                    {"command", run.had_command}});
  }
  return list;
}

std::vector<TestRun> test_runs_of(const nlohmann::ordered_json& list) {
  std::vector<TestRun> runs;
  for (const auto& run : list) {
    runs.push_back({run.at("cell"), run.at("ok"), whole_number_as<std::int64_t>(run.at("time")),
                    run.at("gpus").get<std::vector<std::string>>(), run.at("driver"),
                    run.at("command")});
  }
  return runs;
}

}  // namespace kw
