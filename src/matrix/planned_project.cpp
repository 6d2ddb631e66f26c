#include "matrix/planned_project.h"

#include "base/program.h"
#include "base/text.h"
#include "matrix/cell/cell_variables.h"
#include "matrix/source/overlaid_project.h"
#include "matrix/source/sdist.h"
#include "toolchain/python/interpreter.h"
#include "toolchain/python/torch_installation.h"
#include "toolchain/vendor/vendor.h"

namespace kw {
namespace {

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
  if (request.saved_inputs.empty()) {
    read_original(request);
  } else {
    read_saved(request);
  }
  require_own_version(project_);
  plan_ = make_plan(config_, project_, examine_host(config_.settings(), request.environments),
                    request.only);
}

void PlannedProject::note_input(const fs::path& name, const fs::path& file) {
  inputs_.push_back({name, file, file_identity(file)});
}

void PlannedProject::read_original(const PlanRequest& request) {
  fs::path folder = origin_;
  if (is_file(origin_) && (origin_.extension() == ".toml" || origin_.filename() == "setup.py")) {
    throw Error::usage(format("{} is a file of a project", request.project), {},
                       "name the project's folder; a config file goes to --config");
  }
  is_sdist_ = is_file(origin_);
  if (is_sdist_) {
    folder = unpack_sdist(origin_, unpacked_.emplace().path());
  } else if (!is_folder(origin_)) {
    throw Error::usage(format("there is no project at {}", request.project), {},
                       "name a folder or an sdist");
  }
  const fs::path& file = request.config_file;
  for (const char* name : {"pyproject.toml", "kernelwheel.toml"})
    note_input(fs::path("source") / name, folder / name);
  if (!file.empty()) note_input("config" / file.filename(), file);
  config_ = Config::load({.project = folder,
                          .relative_to = is_sdist_ && file.empty() ? fs::current_path() : "",
                          .file = file,
                          .variables = Variables::inherited(),
                          .flags = request.flags});
  const OverlaySettings& overlay = config_.settings().overlay;
  for (const char* name : {"pyproject.toml", "setup.py", "CMakeLists.txt"}) {
    const bool is_overlaid = !overlay.folder.empty() && is_file(overlay.folder / name);
    note_input(fs::path("project") / name, (is_overlaid ? overlay.folder : folder) / name);
  }
  try {
    project_ = load_overlaid_project(folder, overlay);
  } catch (const Error& error) {
    if (!is_sdist_) throw;
    // The unpacked folder will be gone.
    throw error.replacing(folder.native(), request.project.native());
  }
  if (!file.empty()) project_.config_file = absolute_path(file);
}

void PlannedProject::read_saved(const PlanRequest& request) {
  const fs::path& saved = request.saved_inputs;
  is_sdist_ = is_file(saved / "sdist");
  fs::path file = request.config_file;
  fs::path start = is_sdist_ ? fs::current_path() : origin_;
  if (!file.empty()) start = absolute_path(file).parent_path();
  if (!file.empty() && !request.has_own_config) file = saved / "config" / file.filename();
  config_ = Config::load({.project = saved / "source",
                          .relative_to = start,
                          .file = file,
                          .variables = Variables::inherited(),
                          .flags = request.flags});
  // With a build command, it need not be a Python project.
  if (is_file(saved / "project/pyproject.toml") || is_file(saved / "project/setup.py"))
    project_ = Project::load(saved / "project");
  project_.config_file = file;
}

void PlannedProject::save_inputs(const fs::path& folder) const {
  for (const Input& input : inputs_) {
    if (is_file(input.file)) write_file(folder / input.name, read_file(input.file));
    if (file_identity(input.file) == input.identity) continue;
    throw Error(format("{} changed as the run began", input.file),
                "the plan was made from its earlier text", "build again");
  }
  if (is_sdist_) write_file(folder / "sdist", "");
}

fs::path PlannedProject::saved_config(const fs::path& folder) const {
  const fs::path& file = project_.config_file;
  return file.empty() || inputs_.empty() ? file : folder / "config" / file.filename();
}

}  // namespace kw
