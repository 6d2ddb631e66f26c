// kernelwheel release
#include "release/release.h"

#include <algorithm>
#include <array>

#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/matrix_options.h"
#include "matrix/record/build_record.h"
#include "release/links.h"
#include "release/report.h"

namespace kw {
namespace {

// The options of `build` that change which cells there are, or what their wheels are held to.
constexpr std::array plan_options = {
    "--config",   "--only",     "--env",          "--python",      "--torch",
    "--toolkit",  "--cuda",     "--label",        "--torch-index", "--allow-unknown-toolkit",
    "--cpu-arch", "--gpu-arch", "--torch-toolkit"};

bool is_project(const fs::path& folder) {
  return is_file(folder / "pyproject.toml") || is_file(folder / "setup.py");
}

// The plan is that of --project, or of the flags, or of a config here that names an axis.
void read_plan(const Arguments& arguments, WheelSetRequest& wheels) {
  PlanRequest request = plan_request(arguments);
  request.project = arguments.get("--project").value_or(".");
  const Config config = Config::load({.project = is_folder(request.project) ? request.project : "",
                                      .file = request.config_file,
                                      .flags = request.flags});
  const Settings& settings = wheels.settings = config.settings();
  wheels.settings.host = std::make_shared<Host>(request.host);
  const bool has_axes = !settings.python.empty() || !settings.toolkit.empty() ||
                        !settings.cpu_arch.empty() || settings.torch;
  const bool is_asked = arguments.has("--project") || arguments.has("--env") ||
                        arguments.has("--only") || arguments.has("--gpu-arch");
  if (arguments.has("--no-plan") || !(has_axes || is_asked)) return;
  wheels.cells_are_narrowed = !request.only.empty();
  // Wheels of another tool need no project: the flags alone can span the matrix.
  const bool has_project =
      arguments.has("--project") || arguments.has("--env") || is_project(request.project);
  wheels.cells = cells_to_serve(has_project ? PlannedProject(request).plan().cells
                                            : make_plan(config, {}, {}, request.only).cells);
}

void require_option_pairs(const Arguments& arguments) {
  for (const auto& [option, needed] : {std::pair{"--url", "--index"},
                                       {"--base-url", "--index"},
                                       {"--assets", "--base-url"},
                                       {"--variant", "--pypi"},
                                       {"--pypi-limit", "--pypi"}}) {
    if (arguments.has(option) && !arguments.has(needed))
      throw Error::usage(format("{} needs {}", option, needed));
  }
  for (const char* option : {"--index", "--assets", "--pypi"}) {
    if (arguments.has(option) && arguments.get(option).value_or("").empty())
      throw Error::usage(format("{} is empty", option), {}, "name a folder");
  }
}

ReleaseRequest read_release_request(const Arguments& arguments) {
  require_option_pairs(arguments);
  ReleaseRequest request{
      .wheels = {.folder = arguments.get("dir").value_or(""), .read_build = read_build_summary},
      .strict = arguments.has("--strict"),
      .index = arguments.get("--index").value_or(""),
      .assets = arguments.get("--assets").value_or(""),
      .pypi = arguments.get("--pypi").value_or(""),
      .pypi_variant = arguments.get("--variant").value_or("")};
  if (const auto url = arguments.get("--url")) request.url = read_folder_url("--url", *url);
  if (const auto url = arguments.get("--base-url"))
    request.base_url = read_folder_url("--base-url", *url);
  if (const auto limit = arguments.get("--pypi-limit")) {
    request.pypi_size_limit = parse_size(*limit);
    if (!request.pypi_size_limit)
      throw Error::usage(format("\"{}\" is not a size", *limit), {}, "write it like 500MiB");
  }
  if (arguments.has("--ignore")) {
    request.wheels.ignore =
        read_finding_codes({.text = join(arguments.all("--ignore"), " "), .origin = "--ignore"});
  }
  request.wheels.requires_tests = arguments.has("--require-tests");
  read_plan(arguments, request.wheels);
  return request;
}

int run_release(const Arguments& arguments) {
  const ReleaseRequest request = read_release_request(arguments);
  const ReleaseResult result = make_release(request);
  if (arguments.has("--json")) {
    print(Stream::out, release_json(request, result));
    return result.refused() ? 1 : 0;
  }
  for (const Finding& finding : result.set.findings)
    print(Stream::err, finding.render(uses_colour(Stream::err)));
  if (result.refused())
    throw Error(format("{} is refused, and nothing was published", request.wheels.folder));
  print(Stream::out, release_text(request, result, uses_colour(Stream::out)));
  return 0;
}

}  // namespace

Command release_command() {
  std::vector<Option> options = {
      {"dir", "DIR", "The wheels: a folder that `build` or another tool wrote", false, true},
      {"--index", "OUT", "Add them to the static index in this folder, and write its page"},
      {"--url", "URL", "Where that index is served, for install commands. It is remembered"},
      {"--base-url", "URL",
       "Link to the wheels there, and do not copy them. Takes {version} and {variant}"},
      {"--assets", "OUT", "Gather the files to upload to the base URL in this folder"},
      {"--pypi", "OUT", "Write one variant's wheels without their label into this folder"},
      {"--variant", "NAME", "The variant for PyPI, if there are several"},
      {"--pypi-limit", "SIZE", "The project's file size limit on PyPI. Default: 100MiB"},
      {"--project", "PROJECT",
       "The folder or sdist whose plan must be complete. Default: a config in this folder"},
      {"--no-plan", "", "Release the wheels that are there, whatever the plan says"},
      {"--ignore", "CODES", "Findings of `check` to leave out", true},
      {"--require-tests", "", "Refuse a cell that has not passed `kernelwheel test` on a GPU"},
      {"--strict", "", "Refuse on warnings too"},
      {"--json", "", "Print the result as JSON"}};
  std::ranges::copy_if(matrix_options(), std::back_inserter(options), [](const Option& option) {
    return std::ranges::count(plan_options, option.names) != 0;
  });
  return {"release", "Check a set of wheels, then write its package indexes and its PyPI twins",
          options, run_release};
}

}  // namespace kw
