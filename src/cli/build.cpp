// kernelwheel build
#include <algorithm>
#include <cstdlib>

#include "base/terminal.h"
#include "base/units.h"
#include "build/matrix_build.h"
#include "build/report.h"
#include "cli/commands.h"
#include "cli/matrix_options.h"
#include "compile/settings.h"

namespace kw {
namespace {

std::vector<CellResult> build_cells(const PlannedProject& planned, const Arguments& arguments) {
  const bool verify = arguments.has("--verify-cache");
  // The launchers inherit it through each backend.
  if (verify) setenv(cc::verify_variable, "1", 1);
  return build_matrix(planned, verify || arguments.has("--force"));
}

std::vector<CellResult> build_shard(const Arguments& arguments) {
  PlanRequest request = plan_request(arguments);
  if (arguments.has("--shard")) {
    const Plan shard = plan_of_shard(PlannedProject(request).plan(), arguments);
    request.only.clear();
    for (const Cell& cell : shard.cells) request.only.push_back(cell.name());
    if (request.only.empty()) return {};
  }
  return build_cells(PlannedProject(request), arguments);
}

int run_build(const Arguments& arguments) {
  const Stopwatch stopwatch;
  const std::vector<CellResult> results = build_shard(arguments);
  print(Stream::out, arguments.has("--json")
                         ? results_json(results, stopwatch.seconds())
                         : results_text(results, stopwatch.seconds(), uses_colour(Stream::out)));
  return std::ranges::count(results, CellResult::Status::failed, &CellResult::status) > 0 ? 1 : 0;
}

}  // namespace

Command build_command() {
  std::vector<Option> options = matrix_options();
  options.insert(options.begin() + 1, {"--force", "", "Also build the cells that are up to date"});
  options.push_back(
      {"--verify-cache", "", "Build every cell, compile each hit again, and compare"});
  options.push_back(shard_option());
  return {"build", "Build, finish and test a wheel for every cell of the matrix", options,
          run_build};
}

}  // namespace kw
