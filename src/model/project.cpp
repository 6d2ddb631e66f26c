#include "model/project.h"

#include <algorithm>

#include "base/text.h"
#include "model/document.h"

namespace kw {
namespace {

void read_build_system(const Value& table, Project& project) {
  const Value& requires_list = table.at("requires");
  project.build_requires.clear();
  for (const std::string& text : requires_list.strings()) {
    const auto requirement = Requirement::try_parse(text);
    if (!requirement) {
      throw requires_list.error(format("\"{}\" is not a requirement", text), {}, "see PEP 508");
    }
    if (requirement->name == "kernelwheel") {
      project.own_requirement = *requirement;
    } else {
      project.build_requires.push_back(*requirement);
    }
  }
  if (const Value* backend = table.find("build-backend")) project.backend = backend->string();
  if (const Value* path = table.find("backend-path")) project.backend_path = path->strings();
}

bool has_line_starting(const fs::path& file, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(
      split_lines(try_read_file(file).value_or("")), [&](const std::string& line) {
        const std::string words = to_lower(join(split_any(line, " \t(),."), " ")) + " ";
        return std::ranges::any_of(
            starts, [&](std::string_view start) { return words.starts_with(start); });
      });
}

}  // namespace

Project Project::load(const fs::path& folder) {
  Project project{.folder = folder};
  if (is_file(folder / "pyproject.toml")) {
    const Value root = parse_toml(read_file(folder / "pyproject.toml"), "pyproject.toml");
    if (const Value* table = root.find("build-system")) read_build_system(*table, project);
    const Value* metadata = root.find("project");
    if (const Value* python = metadata != nullptr ? metadata->find("requires-python") : nullptr) {
      project.requires_python = Specifiers::try_parse(python->string()).value_or(Specifiers());
    }
  } else if (!is_file(folder / "setup.py")) {
    throw Error::usage(format("{} is not a Python project", folder),
                       "it has no pyproject.toml and no setup.py",
                       "name the project's folder, or an sdist");
  }
  project.uses_torch =
      std::ranges::count(project.build_requires, "torch", &Requirement::name) > 0 ||
      has_line_starting(folder / "setup.py", {"import torch ", "from torch "}) ||
      has_line_starting(folder / "CMakeLists.txt", {"find_package torch "});
  return project;
}

}  // namespace kw
