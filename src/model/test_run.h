// One test of a finished wheel by `kernelwheel test`, as build records and indexes keep it.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace kw {

struct TestRun {
  std::string cell;
  bool ok = false;
  // Seconds since 1970.
  std::int64_t time = 0;
  // Those of the machine that the wheel can use: "NVIDIA H100 (sm_90)".
  std::vector<std::string> gpus;
  std::string driver;
  // Whether there was a test-command, besides the imports.
  bool had_command = false;
};

// In the place of an earlier one of that cell on such GPUs, unless that is the later, or ran a
// command and this one did not.
void add_test_run(const TestRun& run, std::vector<TestRun>& runs);

// The reader throws the library's exception.
nlohmann::ordered_json test_runs_json(const std::vector<TestRun>& runs);
std::vector<TestRun> test_runs_of(const nlohmann::ordered_json& list);

}  // namespace kw
