// Runs a compiler, or one of its steps, when the scheduler has room for it.
#pragma once

#include <cstdint>
#include <string>

#include "base/process.h"
#include "compile/request/request.h"
#include "compile/schedule/history.h"
#include "compile/schedule/scheduler.h"
#include "compile/tally.h"

namespace kw::cc {

// Whether it ended as a process does that the kernel kills, or refuses, for lack of memory.
bool ran_out_of_memory(const ProcessResult& result);

// As a guess of milliseconds: the step is short but long ones wait for it, whatever its history.
constexpr std::uint64_t goes_first = UINT64_MAX - 1;

// `known` is the step's last cost, if any. With the milliseconds `of_file`, steps rank by those.
Demand demand_of(const std::optional<StepCost>& known, const StepCost& guess, std::uint64_t jobs,
                 std::uint64_t of_file = 0);

// Can be used from several threads.
class Runner {
 public:
  // Each run is added to `steps`.
  Runner(const Request& request, History& history, std::vector<StepRun>& steps)
      : settings_(request.settings),
        earlier_milliseconds_(request.earlier_milliseconds),
        history_(history),
        steps_(steps) {}

  // `step` names it in the history, and `guess` is its cost until that knows better. One that runs
  // out of memory is tried again with half as many neighbours, and then with none.
  ProcessResult run(const std::string& step, Process process, const StepCost& guess);
  // Of its latest run; 0 if it has not run.
  double seconds_of(const std::string& step);

 private:
  const LauncherSettings& settings_;
  const std::uint64_t earlier_milliseconds_;
  History& history_;
  std::mutex mutex_;
  std::vector<StepRun>& steps_;
  KeptSlots kept_;
};

// For a whole compile of which nothing is known.
constexpr StepCost unknown_cost = {.memory = 1'000'000'000, .milliseconds = 10'000};

}  // namespace kw::cc
