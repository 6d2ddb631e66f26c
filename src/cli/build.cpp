// kernelwheel build
#include <algorithm>
#include <cstdlib>

#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/job_arguments.h"
#include "cli/matrix_options.h"
#include "compile/request/settings.h"
#include "matrix/matrix_build.h"
#include "matrix/report/report.h"
#include "matrix/report/trace.h"
#include "matrix/run/job_files.h"
#include "matrix/run/slurm/slurm_build.h"

namespace kw {
namespace {

// Those that a Slurm job needs too.
std::vector<Option> cell_options() {
  std::vector<Option> options = matrix_options();
  options.insert(options.begin() + 1, {"--force", "", "Also build the cells that are up to date"});
  options.push_back(
      {"--verify-cache", "", "Build every cell, and compare each object with a plain compile"});
  return options;
}

std::vector<CellResult> build_here(const PlannedProject& planned, const Arguments& arguments,
                                   const OuterRun* outer = nullptr) {
  const bool verify = arguments.has("--verify-cache");
  // The launchers inherit it through each backend.
  if (verify) setenv(cc::verify_variable, "1", 1);
  return build_matrix(planned, verify || arguments.has("--force"), outer);
}

// A job in a container has its arguments on its command line, and passes them as `own`.
std::vector<CellResult> build_as_job(const fs::path& stem, const Arguments* own = nullptr) {
  const JobOrder order = read_job_order(stem);
  JobEventWriter events(stem);
  try {
    Arguments arguments = own != nullptr ? *own : take_job_arguments();
    arguments.add("--only", order.cells);
    arguments.add("--jobs", {std::to_string(order.jobs)});
    const OuterRun outer{Snapshot::open(order.snapshot), &events};
    PlanRequest request = plan_request(arguments);
    request.saved_inputs = outer.snapshot.plan_inputs();
    request.has_own_config = own != nullptr;
    std::vector<CellResult> results = build_here(PlannedProject(request), arguments, &outer);
    for (const CellResult& result : results) {
      if (result.status == CellResult::Status::skipped) events.ended(result);
    }
    return results;
  } catch (const Error& error) {
    events.refused(error);
    throw;
  }
}

std::vector<CellResult> build_as_asked(const Arguments& arguments) {
  if (const auto stem = arguments.get("--slurm-job")) return build_as_job(*stem);
  if (const auto stem = arguments.get("--container-job")) return build_as_job(*stem, &arguments);
  PlanRequest request = plan_request(arguments);
  if (arguments.has("--shard")) {
    const Plan shard = plan_of_shard(PlannedProject(request).plan(), arguments);
    request.only.clear();
    for (const Cell& cell : shard.cells) request.only.push_back(cell.name());
    if (request.only.empty()) return {};
  }
  const PlannedProject planned(request);
  if (planned.config().settings().cluster.executor == ClusterSettings::Executor::slurm)
    return build_on_slurm(planned, variables_with_arguments(arguments, cell_options()));
  std::vector<CellResult> results = build_here(planned, arguments);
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
  return std::ranges::count(results, CellResult::Status::failed, &CellResult::status) > 0 ? 1 : 0;
}

}  // namespace

Command build_command() {
  std::vector<Option> options = cell_options();
  options.push_back(shard_option());
  options.push_back({"--slurm-job", "PATH", "Not for users: what --executor slurm runs on a node"});
  options.push_back({"--container-job", "PATH", "Not for users: what runs in a cell's container"});
  return {"build", "Build, finish and test a wheel for every cell of the matrix", options,
          run_build};
}

}  // namespace kw
