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

int run_build(const Arguments& arguments) {
  const Stopwatch stopwatch;
  const PlannedProject planned(plan_request(arguments));
  const bool verify = arguments.has("--verify-cache");
  // The launchers inherit it through each backend.
  if (verify) setenv(cc::verify_variable, "1", 1);
  const std::vector<CellResult> results = build_matrix(planned, verify || arguments.has("--force"));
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
  return {"build", "Build, finish and test a wheel for every cell of the matrix", options,
          run_build};
}

}  // namespace kw
