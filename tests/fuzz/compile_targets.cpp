#include "base/text.h"
#include "compile/drivers/depfile.h"
#include "compile/drivers/host_probe.h"
#include "compile/drivers/line_markers.h"
#include "compile/drivers/nvcc_plan.h"
#include "compile/request/source_scan.h"
#include "compile/sharing/cut_text.h"
#include "compile/sharing/lowered_code.h"
#include "compile/words.h"
#include "matrix/cell/first_error.h"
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

void preprocessed(std::string_view input) {
  cut_text(input, {.adds_a_step = true});
  cut_text(input, {.only_device_code = true});
  differ_only_in_order(input, input.substr(input.size() / 2));
  digest_of_lowered_code(input, input);
}

void nvcc_plan(std::string_view input) {
  const NvccPlan plan = parse_nvcc_plan(input, {});
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    for (const std::size_t earlier : plan.steps[i].after)
      require(earlier < i, "a step waits only for earlier ones");
  }
}

void compiler_output(std::string_view input) {
  FirstError first;
  first.read(input);
  first.text(input, "/project");
  parse_host_probe(input);
}

}  // namespace

Targets compile_targets() {
  return {
      {"compiler", each<command_line, depfile, source, preprocessed, nvcc_plan, compiler_output>}};
}

}  // namespace kw::fuzz
