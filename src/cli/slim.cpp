// kernelwheel slim
#include "release/slim/slim.h"

#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/gpu_flags.h"
#include "cli/repair_flags.h"
#include "model/gpu/gpu_catalog.h"
#include "release/target.h"

namespace kw {

namespace {

SlimOptions read_slim_options(const Arguments& arguments) {
  SlimOptions options{read_gpu_archs(arguments), arguments.has("--recompress"),
                      arguments.has("--strip")};
  if (const auto text = arguments.get("--driver")) options.driver = parse_driver_branch(*text);
  return options;
}

int run_slim(const Arguments& arguments) {
  const bool json = arguments.has("--json");
  SlimRequest request{.options = read_slim_options(arguments),
                      .output = read_output_options(arguments)};
  request.dry_run = arguments.has("--dry-run") || request.options.changes_nothing();
  request.on_estimate = [&](const SlimReport& report) {
    if (!json) print(Stream::out, report.estimate_text());
  };
  std::vector<SlimReport> reports;
  const int exit_code = for_each_wheel(arguments, [&](const fs::path& wheel) {
    request.wheel = wheel;
    const SlimReport& report = reports.emplace_back(slim_wheel(request));
    request.output.written_from.emplace(report.output, wheel);
    if (!json) print(Stream::out, report.result_text());
    return report.warnings;
  });
  if (json) print(Stream::out, slims_as_json(reports));
  return exit_code;
}

}  // namespace

Command slim_command() {
  Command command{
      .name = "slim",
      .help = "Make finished wheels smaller. Without an option, say what each would save",
      .options = {{"--gpu-arch", "LIST",
                   "Keep only the code that these architectures or GPUs would load", true},
                  {"--recompress", "",
                   "Compress NVIDIA's device code as far as the oldest driver allows"},
                  {"--driver", "VERSION",
                   "The oldest NVIDIA driver to serve. Default: the toolkit's oldest"},
                  {"--strip", "", "Remove symbol tables and debug information"},
                  {"--dry-run", "", "Only say what would be saved"}},
      .run = run_slim};
  add_output_options(command);
  add_wheel_options(command);
  return command;
}

}  // namespace kw
