#include "matrix/planned_project.h"

#include "base/program.h"
#include "base/text.h"
#include "matrix/asking.h"
#include "matrix/cell/cell_variables.h"
#include "matrix/source/overlaid_project.h"
#include "matrix/source/sdist.h"
#include "toolchain/python/interpreter.h"
#include "toolchain/python/torch_installation.h"
#include "toolchain/vendor/gpu_vendor.h"

namespace kw {
namespace {

GivenEnvironment examine_environment(const std::string& python, const Host& host) {
  Interpreter interpreter;
  try {
    interpreter = probe_interpreter(python, host);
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
  HostFacts facts = asking_host();
  for (const std::string& python : environments)
    facts.environments.push_back(examine_environment(python, *settings.host));
  Host host = configured_host(settings);
  if (settings.python.empty() && environments.empty()) {
    if (const auto python = find_default_python(host)) facts.python = python->version;
  }
  if (settings.toolkit.empty()) {
    // A toolkit may be among its packages.
    for (const GivenEnvironment& given : facts.environments)
      host.prepend("PATH", given.interpreter.parent_path());
    if (const auto toolkit = find_default_toolkit(host)) facts.toolkit = toolkit->toolkit;
  }
  return facts;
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
  is_sdist_ = is_file(origin_);
  if (is_sdist_) {
    folder = unpack_sdist(origin_, unpacked_.emplace().path());
  } else if (!is_folder(origin_)) {
    throw Error::usage(format("there is no project at {}", request.project), {},
                       "name a folder or an sdist");
  }
  const fs::path& file = request.config_file;
  const auto note_input = [&](const fs::path& input) {
    inputs_.emplace(input, file_identity(input));
  };
  for (const char* name : {"pyproject.toml", "kernelwheel.toml"}) note_input(folder / name);
  if (!file.empty()) note_input(file);
  config_ = Config::load({.project = folder,
                          .relative_to = is_sdist_ && file.empty() ? fs::current_path() : "",
                          .file = file,
                          .host = request.host,
                          .flags = request.flags});
  const OverlaySettings& overlay = config_.settings().overlay;
  for (const char* name : {"pyproject.toml", "setup.py", "CMakeLists.txt"}) {
    const bool is_overlaid = !overlay.folder.empty() && is_file(overlay.folder / name);
    note_input((is_overlaid ? overlay.folder : folder) / name);
  }
  try {
    project_ = load_overlaid_project(folder, overlay);
  } catch (const Error& error) {
    if (!is_sdist_) throw;
    // The unpacked folder will be gone.
    throw error.replacing(folder.native(), request.project.native());
  }
  if (!file.empty()) project_.config_file = absolute_path(file);
  require_own_version(project_);
  plan_ = make_plan(config_, project_, examine_host(config_.settings(), request.environments),
                    request.only);
}

fs::path PlannedProject::save_config(const fs::path& folder) const {
  const fs::path& config = project_.config_file;
  fs::path copy = config.empty() ? config : folder / config.filename();
  if (!copy.empty()) write_file(copy, read_file(config));
  for (const auto& [file, identity] : inputs_) {
    if (file_identity(file) == identity) continue;
    throw Error(format("{} changed as the run began", file),
                "the plan was made from its earlier text", "build again");
  }
  return copy;
}

}  // namespace kw
