#include "base/text.h"
#include "build/first_error.h"
#include "compile/depfile.h"
#include "compile/entry.h"
#include "compile/host_probe.h"
#include "compile/line_markers.h"
#include "compile/nvcc_plan.h"
#include "compile/products.h"
#include "compile/source_scan.h"
#include "compile/team_cache.h"
#include "compile/words.h"
#include "targets.h"

namespace kw::fuzz {
namespace {

using namespace cc;

// Not parse_invocation(), which would open whatever file an argument names.
void command_line(std::string_view input) {
  split_options(input);
  const auto words = split_shell_command(input).value_or(split(input, ' '));
  for (const auto parse : {parse_host_options, parse_nvcc_options})
    accepts([&] { parse(words).paths_of("-I"); });
}

void depfile(std::string_view input) {
  parse_depfile(input);
}

void source(std::string_view input) {
  scan_source(input);
  rename_line_markers(input, [](const std::string& path) { return "/" + path; });
}

void nvcc_plan(std::string_view input) {
  const NvccPlan plan = parse_nvcc_plan(input, {});
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    for (const std::size_t earlier : plan.steps[i].after)
      require(earlier < i, "a step waits only for earlier ones");
  }
}

void compiler_output(std::string_view input) {
  first_error(input);
  parse_host_probe(input);
}

void cache_entry(std::string_view input) {
  open_entry({}, input);
  require(open_entry({}, seal_entry({}, input)) == input, "an entry reads back");
  Products::decode(input);
}

void team_address(std::string_view input) {
  parse_team_address(input).str();
}

}  // namespace

Targets compile_targets() {
  return {{"command-line", command_line},
          {"depfile", depfile},
          {"source", source},
          {"nvcc-plan", nvcc_plan},
          {"compiler-output", compiler_output},
          {"cache-entry", cache_entry},
          {"team-address", team_address}};
}

}  // namespace kw::fuzz
