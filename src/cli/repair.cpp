#include "base/error.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/variables.h"
#include "cli/commands.h"
#include "cli/repair_flags.h"

namespace kw {
namespace {

std::optional<std::string> flag_or_variable(const Arguments& arguments, const char* flag,
                                            const char* variable) {
  return arguments.has(flag) ? arguments.get(flag) : own_variable(variable);
}

std::optional<int> compression_level(const Arguments& arguments) {
  const auto text =
      flag_or_variable(arguments, "--zip-compression-level", "AUDITWHEEL_ZIP_COMPRESSION_LEVEL");
  if (!text) return std::nullopt;
  const auto level = parse_number(*text);
  if (!level || *level > 9) {
    throw Error::usage(format("the compression level is {}", *text), "it must be 0 to 9");
  }
  return static_cast<int>(*level);
}

RepairRequest read_repair_request(const Arguments& arguments) {
  RepairRequest request{.options = read_analysis_options(arguments),
                        .output = read_output_options(arguments),
                        .dry_run = arguments.has("--dry-run"),
                        .allow_pure = arguments.has("--allow-pure-python-wheel")};
  request.output.level = compression_level(arguments);
  RepairOptions& options = request.options;
  options.platform = flag_or_variable(arguments, "--plat", "AUDITWHEEL_PLAT");
  options.only_platform = arguments.has("--only-plat");
  options.update_tags = !arguments.has("--no-update-tags");
  options.strip = arguments.has("--strip");
  options.library_suffix = arguments.get("--lib-sdir").value_or(options.library_suffix);
  while (options.library_suffix.ends_with('/')) options.library_suffix.pop_back();
  parse_platform(options.platform);
  return request;
}

int run_repair(const Arguments& arguments) {
  RepairRequest request = read_repair_request(arguments);
  const bool json = arguments.has("--json");
  std::vector<RepairReport> reports;
  const int exit_code = for_each_wheel(arguments, [&](const fs::path& wheel) {
    request.wheel = wheel;
    const RepairReport& report = reports.emplace_back(repair_wheel(request));
    request.output.written_from.emplace(report.output, wheel);
    if (!json) print(Stream::out, format_report(report, request.dry_run));
    return report.warnings;
  });
  if (json) print(Stream::out, repairs_as_json(reports, request.dry_run));
  return exit_code;
}

}  // namespace

Command repair_command() {
  Command command{
      .name = "repair",
      .help = "Bundle a wheel's libraries, fix its run paths and give it a platform tag",
      .options = {{"--plat", "PLATFORM",
                   "The tag to meet (default: AUDITWHEEL_PLAT, else the oldest met)"},
                  {"--only-plat", "", "Do not add an older tag that the wheel also meets"},
                  {"--no-update-tags", "", "Keep the wheel's platform tags"},
                  {"-L,--lib-sdir", "SUFFIX",
                   "Bundle into the package's name plus this (default: .libs)"},
                  {"--strip", "", "Remove symbol tables and debug information"},
                  {"-z,--zip-compression-level", "LEVEL", "Compress every member anew, at 0 to 9"},
                  {"--patcher", "NAME",
                   "Accepted for auditwheel's scripts; no other program is used"},
                  {"--dry-run", "", "Print what would be bundled or left out, and write nothing"}},
      .run = run_repair};
  add_output_options(command);
  add_analysis_options(command);
  add_wheel_options(command);
  return command;
}

}  // namespace kw
