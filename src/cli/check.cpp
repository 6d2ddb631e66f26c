#include "check/check.h"

#include "base/terminal.h"
#include "check/report.h"
#include "cli/commands.h"
#include "cli/gpu_flags.h"
#include "model/config/config.h"
#include "release/target.h"
#include "toolchain/python/interpreter.h"

namespace kw {
namespace {

CheckRequest read_check_request(const Arguments& arguments) {
  const Config config =
      Config::load({.project = ".", .file = arguments.get("--config").value_or("")});
  CheckRequest request{.gpu_archs_were_built = false,
                       .require = config.settings().require,
                       .exclude_libraries = config.settings().exclude_libraries,
                       .settings = config.settings().check};
  if (const auto python = arguments.get("--env")) {
    const Host host = Host::own();
    const Interpreter interpreter = probe_interpreter(*python, host);
    request.variables = host;
    request.site_packages = interpreter.site_packages;
    request.import_path = interpreter.import_path;
    request.python = interpreter.executable;
    request.installer = {Version::parse(interpreter.full_version()), glibc_of(interpreter, host)};
    request.environment_is_complete = true;
  }
  for (const std::string& list : arguments.all("--gpu-arch"))
    std::ranges::copy(parse_gpu_flag(list), std::back_inserter(request.gpu_archs));
  for (const std::string& glob : arguments.all("--require")) request.require.push_back(glob);
  for (const std::string& list : arguments.all("--ignore")) {
    for (const std::string& code : read_finding_codes({.text = list, .origin = "--ignore"})) {
      request.settings.ignore.push_back(code);
    }
  }
  request.settings.pypi |= arguments.has("--pypi");
  return request;
}

int run_check(const Arguments& arguments) {
  if (arguments.has("--list-findings")) {
    print(Stream::out, findings_manual());
    return 0;
  }
  if (arguments.all("wheel").empty()) {
    throw Error::usage("no wheel was named", {}, "run kernelwheel check wheelhouse/*.whl");
  }
  CheckRequest request = read_check_request(arguments);
  const bool strict = arguments.has("--strict");
  std::vector<WheelReport> reports;
  bool ok = true;
  for (const std::string& wheel : arguments.all("wheel")) {
    request.wheel = wheel;
    const WheelReport& report = reports.emplace_back(check_wheel(request));
    ok &= report.ok(strict);
    if (arguments.has("--json")) continue;
    print(Stream::out, (reports.size() > 1 ? "\n" : "") +
                           render_report(report, strict, uses_colour(Stream::out)));
  }
  if (arguments.has("--json")) print(Stream::out, render_reports_as_json(reports, strict));
  return ok ? 0 : 1;
}

}  // namespace

Command check_command() {
  return {
      .name = "check",
      .help = "Tell whether wheels will install, import and run, and on which GPUs",
      .options = {{"wheel", "WHEEL", "The wheels to check", true},
                  {"--gpu-arch", "LIST",
                   "Architectures or GPU names that must be served, such as 8.0,H100,gfx942", true},
                  {"--env", "PYTHON", "Resolve libraries and symbols in this environment"},
                  {"--config", "FILE", "Read this config instead of the working folder's"},
                  {"--require", "GLOB", "A member that must be there", true},
                  {"--ignore", "CODES", "Findings to leave out", true},
                  {"--pypi", "", "Fail on what PyPI would refuse"},
                  {"--strict", "", "Fail on warnings too"},
                  {"--json", "", "Print the report as JSON"},
                  {"--list-findings", "", "Describe every code of a finding, and stop"}},
      .run = run_check};
}

}  // namespace kw
