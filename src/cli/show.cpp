#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/repair_flags.h"

namespace kw {
namespace {

int run_show(const Arguments& arguments) {
  const RepairOptions options = read_analysis_options(arguments);
  const unsigned threads = read_output_options(arguments).threads;
  const bool json = arguments.has("--json");
  std::vector<ShowReport> reports;
  const int exit_code = for_each_wheel(arguments, [&](const fs::path& wheel) {
    const ShowReport& report = reports.emplace_back(
        show_wheel(wheel, options, arguments.has("--allow-pure-python-wheel"), threads));
    if (!json) print(Stream::out, format_report(report));
    return report.warnings;
  });
  if (json) print(Stream::out, shows_as_json(reports));
  return exit_code;
}

}  // namespace

Command show_command() {
  Command command{
      .name = "show",
      .help = "Show the platform tag that a wheel meets, and the libraries that it needs",
      .run = run_show};
  add_analysis_options(command);
  add_wheel_options(command);
  return command;
}

}  // namespace kw
