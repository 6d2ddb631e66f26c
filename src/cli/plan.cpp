// kernelwheel plan
#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/matrix_options.h"
#include "matrix/report/report.h"

namespace kw {
namespace {

std::string format_of(const Arguments& arguments) {
  const bool json = arguments.has("--json");
  std::string name = to_lower(trim(arguments.get("--format").value_or(json ? "json" : "text")));
  if (name != "text" && name != "json" && name != "github" && name != "github-shards") {
    throw Error::usage(format("\"{}\" is not a format", name), {},
                       "use text, json or github, or github-shards");
  }
  if (json && name != "json")
    throw Error::usage(format("--json and --format {} disagree", name), {}, "leave one out");
  return name;
}

int run_plan(const Arguments& arguments) {
  const std::string name = format_of(arguments);
  const PlannedProject planned(plan_request(arguments));
  const Plan plan = plan_of_shard(planned.plan(), arguments);
  if (name.starts_with("github")) {
    print(Stream::err, plan_remarks(plan) + github_disk_warnings(plan));
    print(Stream::out,
          github_matrix(plan, name == "github" ? 0 : planned.config().settings().cluster.spread));
  } else {
    print(Stream::err, plan_warnings(plan));
    print(Stream::out,
          name == "json" ? plan_json(plan) : plan_text(plan, uses_colour(Stream::out)));
  }
  return 0;
}

}  // namespace

Command plan_command() {
  std::vector<Option> options = matrix_options();
  options.push_back(shard_option());
  options.push_back({"--format", "NAME",
                     "text, json, or github or github-shards for a job matrix. Default: text"});
  return {"plan", "List the cells that `build` would build, and why any is left out", options,
          run_plan};
}

}  // namespace kw
