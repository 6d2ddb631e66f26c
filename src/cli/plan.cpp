// kernelwheel plan
#include "base/terminal.h"
#include "build/report.h"
#include "cli/commands.h"
#include "cli/matrix_options.h"

namespace kw {
namespace {

int run_plan(const Arguments& arguments) {
  const PlannedProject planned(plan_request(arguments));
  print(Stream::out, arguments.has("--json") ? plan_json(planned.plan())
                                             : plan_text(planned.plan(), uses_colour(Stream::out)));
  return 0;
}

}  // namespace

Command plan_command() {
  return {"plan", "List the cells that `build` would build, and why any is left out",
          matrix_options(), run_plan};
}

}  // namespace kw
