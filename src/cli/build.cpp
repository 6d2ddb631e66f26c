// kernelwheel build
#include <algorithm>

#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/matrix_options.h"
#include "compile/request/settings.h"
#include "matrix/matrix_build.h"
#include "matrix/report/report.h"
#include "matrix/report/trace.h"

namespace kw {
namespace {

std::vector<CellResult> build_as_asked(const Arguments& arguments) {
  for (const char* option : {"--slurm-job", "--container-job"}) {
    if (const auto stem = arguments.get(option)) return build_job(*stem, Host::own());
  }
  PlanRequest request = plan_request(arguments);
  const bool verify = arguments.has("--verify-cache");
  // The launchers inherit it through each backend.
  if (verify) request.host.set(cc::verify_variable, "1");
  const PlannedProject planned(request);
  const Plan plan = plan_of_shard(planned.plan(), arguments);
  if (plan.cells.empty()) return {};
  std::vector<CellResult> results = build_matrix(planned, plan, verify || arguments.has("--force"));
  if (const Settings& settings = planned.config().settings(); settings.toolchains.profile) {
    const fs::path trace = settings.out / "trace.json";
    write_file(trace, matrix_trace(results));
    print(Stream::err,
          format("{}The trace is {}; ui.perfetto.dev opens it.\n", matrix_summary(results), trace));
  }
  return results;
}

int run_build(const Arguments& arguments) {
  const Stopwatch stopwatch;
  const std::vector<CellResult> results = build_as_asked(arguments);
  print(Stream::out, arguments.has("--json")
                         ? results_json(results, stopwatch.seconds())
                         : results_text(results, stopwatch.seconds(), uses_colour(Stream::out)));
  return exit_code_of(results);
}

}  // namespace

Command build_command() {
  std::vector<Option> options = matrix_options();
  options.insert(options.begin() + 1, {"--force", "", "Also build the cells that are up to date"});
  options.push_back(
      {"--verify-cache", "", "Build every cell, and compare each object with a plain compile"});
  options.push_back(shard_option());
  options.push_back({"--slurm-job", "PATH", "Not for users: what --executor slurm runs on a node"});
  options.push_back({"--container-job", "PATH", "Not for users: what runs in a cell's container"});
  return {"build", "Build, finish and test a wheel for every cell of the matrix", options,
          run_build};
}

}  // namespace kw
