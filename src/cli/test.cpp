// kernelwheel test
#include <algorithm>

#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/matrix_options.h"
#include "matrix/trial/trials.h"

namespace kw {
namespace {

// The options of `build` that bear on a test.
constexpr const char* test_options =
    "--config --only --env --json --test-* --environment --torch-index --torch-toolkit --pip-index "
    "--conda-channel --provide --skip-missing-python --cache-dir --work-dir --download-dir "
    "--temp-dir";

int run_test(const Arguments& arguments) {
  const PlanRequest asked = plan_request(arguments);
  fs::path project = absolute_path(arguments.get("--project").value_or("."));
  if (!is_folder(project))
    throw Error::usage(format("there is no folder {}", project), {}, "name the project's folder");
  const Config config = Config::load(
      {.project = project, .file = asked.config_file, .host = asked.host, .flags = asked.flags});
  const auto has = [&](const char* name) { return is_file(project / name); };
  if (!arguments.has("--project") && !has("pyproject.toml") && !has("setup.py") &&
      !has("kernelwheel.toml"))
    project.clear();
  const std::vector<Trial> trials = try_wheels(
      {arguments.get("dir").value_or(""), project, config, asked.environments, asked.only});
  print(Stream::out, arguments.has("--json") ? trials_json(trials) : trials_text(trials));
  return trials_are_ok(trials) ? 0 : 1;
}

}  // namespace

Command test_command() {
  std::vector<Option> options = {
      {"dir", "DIR", "The folder that `build` or `merge` wrote", false, true},
      {"--project", "PROJECT",
       "The folder with the config and the tests. Default: the current one"}};
  std::ranges::copy_if(matrix_options(), std::back_inserter(options), [](const Option& option) {
    return matches_any(split_list(test_options), option.names);
  });
  return {"test",
          "Install and test finished wheels on this machine, and note that in their records",
          options, run_test};
}

}  // namespace kw
