#include "base/error.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/repair_flags.h"

namespace kw {
namespace {

int run_retag(const Arguments& arguments) {
  if (arguments.has("--local") == arguments.has("--no-local")) {
    throw Error::usage("retag takes either --local LABEL or --no-local");
  }
  const std::string label =
      arguments.has("--local") ? normal_label(arguments.get("--local").value_or("")) : "";
  WriteOptions output = read_output_options(arguments);
  const bool json = arguments.has("--json");
  std::vector<RepairReport> reports;
  const int exit_code = for_each_wheel(arguments, [&](const fs::path& wheel) {
    const RepairReport& report = reports.emplace_back(retag_wheel(wheel, label, output));
    output.written_from.emplace(report.output, wheel);
    if (!json) print(Stream::out, format("{}\n", report.output));
    return report.warnings;
  });
  if (json) print(Stream::out, retags_as_json(reports));
  return exit_code;
}

}  // namespace

Command retag_command() {
  Command command{.name = "retag",
                  .help = "Set or remove a wheel's local version, such as +cu130",
                  .options = {{"--local", "LABEL", "Replace the local version with LABEL"},
                              {"--no-local", "", "Remove the local version"}},
                  .run = run_retag};
  add_output_options(command);
  add_wheel_options(command);
  return command;
}

}  // namespace kw
