#include "init/first_config.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "init/cibuildwheel.h"
#include "init/project_survey.h"
#include "model/gpu/toolkit_table.h"
#include "model/gpu/torch_table.h"
#include "model/plan/plan.h"
#include "model/toml_text.h"

namespace kw {
namespace {

template <typename Range>
std::string list_of(const Range& items) {
  return toml_list(collect(items, [](const auto& item) { return item.str(); }));
}

Value read_unconfigured_pyproject(const fs::path& folder) {
  const Value root =
      parse_toml(try_read_file(folder / "pyproject.toml").value_or(""), "pyproject.toml");
  const Value* tools = root.find("tool");
  const bool has_table =
      tools != nullptr && std::ranges::any_of(tools->items, [](const Value& tool) {
        return replace_all(canonical_key(tool.key), "-", "") == "kernelwheel";
      });
  if (has_table || fs::exists(fs::symlink_status(folder / "kernelwheel.toml"))) {
    throw Error(format("{} has a config already", folder),
                has_table ? "pyproject.toml has [tool.kernelwheel]" : "there is a kernelwheel.toml",
                "edit it, or move it away first");
  }
  return root;
}

// Those that the project allows, and that some release of torch has: the ones in use.
std::vector<PythonVersion> allowed_pythons(const Project& project) {
  std::set<PythonVersion> pythons;
  for (const TorchRelease& release : torch_releases()) {
    for (const PythonVersion& python : release.pythons) {
      if (python.is_allowed_by(project.requires_python)) pythons.insert(python);
    }
  }
  return {pythons.begin(), pythons.end()};
}

DraftSetting choose_pythons(const std::vector<PythonVersion>& allowed,
                            const CibuildwheelImport& imported, const HostFacts& host) {
  if (!imported.pythons.empty())
    return {"python", list_of(imported.pythons), "From cibuildwheel's build and skip."};
  if (allowed.empty() || (host.python && std::ranges::count(allowed, *host.python) != 0)) {
    return {"python", list_of(std::vector{host.python.value_or(PythonVersion{12})}),
            "This machine's python3. Add more: their cells share compiled kernels."};
  }
  return {"python", list_of(std::vector{allowed.front()}),
          "The oldest that the project allows. Add more: their cells share compiled kernels."};
}

// Nothing for another vendor's sources: its toolkits are not provided, so the machine decides.
std::optional<Toolkit> choose_toolkit(const ProjectSurvey& survey, const HostFacts& host,
                                      ConfigDraft& draft) {
  const bool has_cuda = std::ranges::any_of(survey.vendors, &Vendor::is_cuda);
  if (!has_cuda && !survey.vendors.empty()) {
    const Vendor vendor = *survey.vendors.begin();
    Toolkit newest;
    for (const ToolkitFacts& facts : known_toolkits()) {
      if (facts.toolkit.vendor == vendor) newest = std::max(newest, facts.toolkit);
    }
    draft.settings.push_back(
        {"toolkit", list_of(std::vector{newest}),
         format("It has {} sources. Default: the installed toolkit.", vendor->suffixes[0]), true});
    return std::nullopt;
  }
  const Toolkit toolkit =
      !has_cuda ? Toolkit()
                : host.toolkit.value_or(torch_releases().back().on_pypi.at(own_cpu_arch()));
  draft.settings.push_back({"toolkit", list_of(std::vector{toolkit}),
                            !has_cuda      ? "No GPU source was found. If it has any, name a "
                                             "toolkit such as cuda-13.0."
                            : host.toolkit ? "The CUDA that is installed here."
                                           : "The CUDA of PyPI's newest torch."});
  return toolkit;
}

void choose_archs(ProjectSurvey survey, const Toolkit& toolkit, ConfigDraft& draft) {
  const ToolkitFacts* facts = find_toolkit_facts(toolkit);
  if (!toolkit.vendor.is_gpu() || facts == nullptr) return;
  std::erase_if(survey.gpu_archs, [&](const GpuArch& arch) { return !facts->compiles_for(arch); });
  if (survey.gpu_archs.empty()) {
    draft.settings.push_back({"gpu-arch", list_of(facts->default_archs),
                              "The toolkit's default. Fewer build faster.", true});
    return;
  }
  draft.settings.push_back({"gpu-arch", list_of(survey.gpu_archs),
                            "Those that the build scripts name and the toolkit has. A wheel that "
                            "lacks one fails."});
}

void choose_environment(const ProjectSurvey& survey, const CibuildwheelImport& imported,
                        ConfigDraft& draft) {
  std::map<std::string, std::string> values;
  std::vector<std::string> comments;
  for (const auto& [name, value] : survey.force_variables) {
    values[name] = toml_string(value);
    comments.push_back(format("{} makes setup.py compile the kernels.", name));
  }
  for (const auto& [name, value] : imported.environment) values[name] = toml_string(value);
  if (!imported.environment.empty()) comments.emplace_back("With cibuildwheel's environment.");
  std::set<std::string> others = survey.other_variables;
  std::erase_if(others, [&](const std::string& name) { return values.contains(name); });
  if (!others.empty())
    comments.push_back(
        format("setup.py reads these, which are left unset: {}.", join(others, ", ")));
  if (comments.empty()) return;
  const bool is_suggestion = values.empty();
  if (is_suggestion) values[*others.begin()] = toml_string("");
  draft.settings.push_back(
      {"environment", toml_table(values), join(comments, "\n"), is_suggestion});
}

// Throws if the draft is no valid config, which would be of no use to anybody.
std::vector<Cell> plan_draft(ConfigDraft& draft, const Project& project, const HostFacts& host) {
  const TempDir folder;
  write_file(folder.path() / "kernelwheel.toml", draft.text(""));
  const Config config = Config::load({.project = folder.path()});
  try {
    return make_plan(config, project, host).cells;
  } catch (const Error& error) {
    draft.notes.push_back("this cannot be planned yet: " + error.summary());
    return {};
  }
}

}  // namespace

FirstConfig draft_first_config(const Project& project, const HostFacts& host) {
  const Value pyproject = read_unconfigured_pyproject(project.folder);
  const ProjectSurvey survey = survey_project(project.folder);
  const std::vector<PythonVersion> pythons = allowed_pythons(project);
  const CibuildwheelImport imported = import_cibuildwheel(pyproject, pythons);

  ConfigDraft draft{{choose_pythons(pythons, imported, host)}, imported.draft.notes};
  const std::optional<Toolkit> toolkit = choose_toolkit(survey, host, draft);
  if (toolkit && !imported.environment.contains("TORCH_CUDA_ARCH_LIST"))
    choose_archs(survey, *toolkit, draft);
  if (!survey.vendors.empty()) {
    draft.settings.push_back({"gpu-arch-mode", toml_string("limit"),
                              "Drops the targets that gpu-arch does not need, even if the project "
                              "has no switch for that."});
  }
  draft.settings.push_back({"strip", "true",
                            "Debug information goes beside the wheel, not into it.",
                            imported.draft.has("repair")});
  choose_environment(survey, imported, draft);
  std::ranges::copy(imported.draft.settings, std::back_inserter(draft.settings));
  draft.settings.push_back(
      {"require", toml_list({"*.so"}), "Globs that must each match a file in the wheel.", true});
  if (!draft.has("test-command")) {
    draft.settings.push_back({"test-command", toml_string("pytest {project}/tests"),
                              "Run with the wheel installed, after it was imported.", true});
  }
  const std::vector<Cell> cells = plan_draft(draft, project, host);
  if (!cells.empty() && cells.front().torch) {
    draft.settings.insert(draft.settings.begin() + 1,
                          {"torch", list_of(std::vector{*cells.front().torch}),
                           "It builds against torch: the newest that suits all of this."});
    draft.settings.insert(
        draft.settings.begin() + 2,
        {"pin-torch", "true", "The wheel requires the torch that its libraries need."});
  }
  const std::string heading = format(
      "`kernelwheel plan` lists the wheels that this gives, and `kernelwheel build` builds them.\n"
      "`kernelwheel reference` lists every key. The build backend is {}.",
      project.backend);
  return {draft.text(heading), draft.notes};
}

}  // namespace kw
