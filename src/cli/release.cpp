// kernelwheel release
#include "release/release.h"

#include <algorithm>
#include <array>

#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/index_flags.h"
#include "cli/matrix_options.h"
#include "cli/merge_flags.h"
#include "matrix/record/build_record.h"
#include "matrix/trial/trials.h"
#include "release/links.h"
#include "release/report.h"

namespace kw {
namespace {

// The options of `build` that change which cells there are, or what their wheels are held to.
constexpr std::array plan_options = {
    "--config",   "--only",     "--env",           "--python",      "--torch",
    "--toolkit",  "--cuda",     "--label",         "--torch-index", "--allow-unknown-toolkit",
    "--cpu-arch", "--gpu-arch", "--torch-toolkit", "--cache-dir",   "--temp-dir"};

bool is_project(const fs::path& folder) {
  return is_file(folder / "pyproject.toml") || is_file(folder / "setup.py");
}

Findings findings_of_trials(const std::vector<Trial>& trials) {
  Findings findings;
  for (const Trial& trial : trials) {
    if (trial.status == Trial::Status::passed) continue;
    const bool has_failed = trial.status == Trial::Status::failed;
    const Error& error = trial.error.value();
    findings.push_back(
        {has_failed ? "merged-import-failed" : "merged-untried",
         has_failed ? Severity::error : Severity::warning, trial.run.cell,
         has_failed ? error.cause() : "the merged wheel was not imported there: " + error.summary(),
         has_failed ? error.hint() : "run `kernelwheel test` on it, on a machine that can"});
  }
  return findings;
}

// The plan is that of --project, or of the flags, or of a config here that names an axis.
void read_plan(const Arguments& arguments, ReleaseRequest& release) {
  WheelSetRequest& wheels = release.wheels;
  PlanRequest request = plan_request(arguments);
  request.project = arguments.get("--project").value_or(".");
  const Config config = Config::load({.project = is_folder(request.project) ? request.project : "",
                                      .file = request.config_file,
                                      .host = request.host,
                                      .flags = request.flags});
  const Settings& settings = wheels.settings = config.settings();
  wheels.settings.host = std::make_shared<Host>(request.host);
  release.try_merged = [trial = TrialRequest{.folder = wheels.folder,
                                             .config = config,
                                             .environments = request.environments}](
                           const std::vector<fs::path>& merged) mutable {
    trial.imports_only = merged;
    return findings_of_trials(try_wheels(trial));
  };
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
                                       {"--keep-newest", "--merge"},
                                       {"--module-names", "--merge"},
                                       {"--wheel-variants", "--index"},
                                       {"--toolkit-index", "--index"},
                                       {"--keep-nightlies", "--index"},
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
  if (arguments.has("--merge")) request.merge = read_merge_options(arguments);
  request.splits_gpus = arguments.has("--split-gpus");
  request.has_wheel_variants = arguments.has("--wheel-variants");
  request.has_toolkit_indexes = arguments.has("--toolkit-index");
  request.upkeep = read_upkeep(arguments);
  read_plan(arguments, request);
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
      {"--merge", "",
       "Publish one wheel for each toolkit and CPU, after importing it in each cell"},
      {"--split-gpus", "", "Publish a wheel for each family of GPUs"},
      {"--wheel-variants", "",
       "Also write the index `variants`, in which uv chooses by driver and GPU"},
      {"--toolkit-index", "",
       "Also list the wheels of all torch versions in one index for each toolkit"},
      nightlies_option(),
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
  std::ranges::copy(merge_options(), std::back_inserter(options));
  std::ranges::copy_if(matrix_options(), std::back_inserter(options), [](const Option& option) {
    return std::ranges::count(plan_options, option.names) != 0;
  });
  return {"release", "Check a set of wheels, then write its package indexes and its PyPI twins",
          options, run_release};
}

}  // namespace kw
