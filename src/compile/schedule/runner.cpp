#include "compile/schedule/runner.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"

namespace kw::cc {
namespace {

std::optional<Slot> wait_for_slot(const LauncherSettings& settings, const Demand& demand,
                                  KeptSlots& kept) {
  try {
    return Slot(settings.slots, demand, settings.memory, [&] { kept.free_all(); });
  } catch (const Error&) {
    // A folder that cannot be written must not fail the compile.
    return std::nullopt;
  }
}

// Enough to hash the next step's inputs, and to store an output that grows with the step's time.
std::chrono::duration<double> time_to_keep(double step_seconds) {
  return std::chrono::duration<double>(std::min(step_seconds / 4, 1.0) + (step_seconds / 50));
}

}  // namespace

bool ran_out_of_memory(const ProcessResult& result) {
  // As gcc, clang, nvcc and their tools report it.
  constexpr std::array<std::string_view, 8> signs = {"Killed signal terminated program",
                                                     "unable to execute command: Killed",
                                                     "died due to signal 9",
                                                     "virtual memory exhausted",
                                                     "out of memory allocating",
                                                     "LLVM ERROR: out of memory",
                                                     "Catastrophic error: out of memory",
                                                     "Memory allocation failure"};
  if (result.ok()) return false;
  return result.exit_code == 128 + SIGKILL ||
         std::ranges::any_of(signs, [&](auto sign) { return contains(result.err, sign); });
}

Demand demand_of(const std::optional<StepCost>& known, const StepCost& guess, std::uint64_t jobs,
                 std::uint64_t of_file) {
  StepCost expected = known.value_or(guess);
  if (of_file != 0) expected.milliseconds = of_file;
  return {.priority = guess.milliseconds == goes_first ? goes_first : expected.milliseconds,
          .memory = expected.memory,
          .max_running = jobs};
}

double Runner::seconds_of(const std::string& step) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::find_if(steps_.rbegin(), steps_.rend(),
                                  [&](const StepRun& run) { return run.name == step; });
  return found == steps_.rend() ? 0 : found->seconds;
}

ProcessResult Runner::run(const std::string& step, Process process, const StepCost& guess) {
  process.own_session = true;
  Demand demand = demand_of(history_.cost_of(step), guess, settings_.jobs, earlier_milliseconds_);
  for (bool is_retry = false;; is_retry = true) {
    std::optional<Slot> slot = wait_for_slot(settings_, demand, kept_);
    const Stopwatch stopwatch;
    ProcessResult result = run_process(process);
    {
      const std::scoped_lock lock(mutex_);
      steps_.push_back({step, stopwatch.start(), stopwatch.seconds(), result.peak_memory});
    }
    if (result.ok()) {
      history_.note_cost(step,
                         {.memory = result.peak_memory,
                          .milliseconds = static_cast<std::uint64_t>(stopwatch.seconds() * 1e3)});
      if (slot) kept_.keep(std::move(*slot), time_to_keep(stopwatch.seconds()));
    }
    if (!ran_out_of_memory(result)) return result;
    if (is_retry && demand.max_running == 1) {
      result.err += format("error: {} ran out of memory, also with no other compiler running\n",
                           fs::path(process.argv[0]).filename());
      return result;
    }
    print_warning(format("{} ran out of memory; trying again with fewer compilers beside it",
                         fs::path(process.argv[0]).filename()));
    demand = {.priority = UINT64_MAX,
              .memory = std::max(demand.memory, 2 * result.peak_memory),
              .max_running = is_retry ? 1 : std::max<std::uint64_t>(demand.max_running / 2, 1)};
  }
}

}  // namespace kw::cc
