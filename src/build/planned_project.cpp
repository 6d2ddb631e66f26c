#include "build/planned_project.h"

#include <cerrno>

#include "base/process.h"
#include "base/program.h"
#include "base/text.h"
#include "build/cell_variables.h"
#include "build/overlaid_project.h"
#include "toolchain/python.h"
#include "toolchain/torch_installation.h"
#include "toolchain/vendor.h"

namespace kw {
namespace {

// tar refuses members that would land outside `folder`.
fs::path unpack_sdist(const fs::path& sdist, const fs::path& folder) {
  const ProcessResult result =
      run_process({.argv = {"tar", "--extract", "--no-same-owner", "--no-same-permissions",
                            "--force-local", "--file", sdist},
                   .cwd = folder});
  // Of a full disk, tar may say only that it wrote too few bytes.
  if (!result.ok() && fs::space(folder).available < 65536) {
    throw Error::system(format("cannot unpack {} into {}", sdist, folder), ENOSPC);
  }
  const std::vector<fs::path> entries = list_folder(folder);
  if (!result.ok() || entries.size() != 1 || !fs::is_directory(fs::symlink_status(entries[0]))) {
    throw Error(format("{} is not a readable sdist", sdist),
                result.ok() ? "it does not hold exactly one top-level folder"
                            : split(trim(result.err), '\n')[0],
                "name a .tar.gz sdist, or the project's folder");
  }
  return entries[0];
}

GivenEnvironment examine_environment(const std::string& python) {
  Interpreter interpreter;
  try {
    interpreter = probe_interpreter(python, Variables::inherited());
  } catch (const Error& error) {
    throw Error::usage(format("--env {} cannot be used", python), error.summary(),
                       "name the python of an environment, such as .venv/bin/python");
  }
  GivenEnvironment given{interpreter.executable, interpreter.version};
  if (const auto torch = find_torch(list_packages(interpreter.import_path))) {
    given.torch = torch->version.without_local();
    given.torch_toolkit = torch->toolkit;
  }
  return given;
}

HostFacts examine_host(const Settings& settings, const std::vector<std::string>& environments) {
  HostFacts host;
  for (const std::string& python : environments)
    host.environments.push_back(examine_environment(python));
  const Variables variables = configured_variables(settings);
  if (settings.python.empty() && environments.empty()) {
    if (const auto python = find_default_python(variables)) host.python = python->version;
  }
  if (settings.toolkit.empty()) {
    if (const auto toolkit = find_default_toolkit(variables)) host.toolkit = toolkit->toolkit;
  }
  return host;
}

void require_own_version(const Project& project) {
  const auto& wanted = project.own_requirement;
  if (!wanted || wanted->specifiers.contains(Version::parse(own_version()))) return;
  throw Error::usage(
      format("the project's build requires {}", *wanted),
      format("this is kernelwheel {}, and it builds with its own backend", own_version()),
      "run a kernelwheel of that version");
}

}  // namespace

PlannedProject::PlannedProject(const PlanRequest& request)
    : origin_(absolute_path(request.project)) {
  fs::path folder = origin_;
  if (is_file(origin_) && (origin_.extension() == ".toml" || origin_.filename() == "setup.py")) {
    throw Error::usage(format("{} is a file of a project", request.project), {},
                       "name the project's folder; a config file goes to --config");
  }
  if (is_file(origin_)) {
    folder = unpack_sdist(origin_, unpacked_.emplace().path());
  } else if (!is_folder(origin_)) {
    throw Error::usage(format("there is no project at {}", request.project), {},
                       "name a folder or an sdist");
  }
  config_ = Config::load({.project = folder,
                          .relative_to = is_sdist() ? fs::current_path() : folder,
                          .file = request.config_file,
                          .variables = Variables::inherited(),
                          .flags = request.flags});
  project_ = load_overlaid_project(folder, config_.settings().overlay);
  require_own_version(project_);
  if (!request.config_file.empty()) project_.config_file = absolute_path(request.config_file);
  plan_ = make_plan(config_, project_, examine_host(config_.settings(), request.environments),
                    request.only);
}

}  // namespace kw
