#include "model/python/project.h"

#include <algorithm>
#include <utility>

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

// Each as its words, without comments. A colon ends one too, as in `try: import torch`.
std::vector<std::vector<std::string>> statements_of(const fs::path& file) {
  std::string text = try_read_file(file).value_or("");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  text = replace_all(replace_all(text, "\r\n", "\n"), "\\\n", " ");
  std::vector<std::vector<std::string>> statements;
  for (const std::string& line : split_any(text, "\r\n")) {
    // What follows a quote may be anything.
    for (const std::string& part : split_any(line.substr(0, line.find_first_of("#\"'")), ";:")) {
      std::vector<std::string> words = split_any(to_lower(part), " \t(),");
      if (!words.empty()) statements.push_back(std::move(words));
    }
  }
  return statements;
}

bool imports_torch(const fs::path& script) {
  const auto is_torch = [](const std::string& word) { return split(word, '.')[0] == "torch"; };
  return std::ranges::any_of(statements_of(script), [&](const std::vector<std::string>& words) {
    if (words[0] == "import") return std::ranges::any_of(words, is_torch);
    return words[0] == "from" && words.size() > 1 && is_torch(words[1]);
  });
}

bool finds_torch(const fs::path& lists) {
  std::string previous;
  // The package's name may be on the next line.
  for (const std::vector<std::string>& words : statements_of(lists)) {
    for (const std::string& word : words) {
      if (std::exchange(previous, word) == "find_package" && word == "torch") return true;
    }
  }
  return false;
}

}  // namespace

const Requirement* Project::requirement_against(const Version& torch) const {
  for (const auto* list : {&build_requires, &dependencies}) {
    for (const Requirement& requirement : *list) {
      if (requirement.name == "torch" && requirement.marker.empty() &&
          !contains(requirement.str(), "+") && !requirement.specifiers.contains(torch))
        return &requirement;
    }
  }
  return nullptr;
}

Project Project::load(const fs::path& folder) {
  Project project{.folder = folder};
  if (is_file(folder / "pyproject.toml")) {
    const Value root = read_toml(folder / "pyproject.toml", "pyproject.toml");
    if (const Value* table = root.find("build-system")) read_build_system(*table, project);
    const Value* metadata = root.find("project");
    if (const Value* python = metadata != nullptr ? metadata->find("requires-python") : nullptr) {
      project.requires_python = Specifiers::try_parse(python->string()).value_or(Specifiers());
    }
    // The backend judges the list.
    if (const Value* list = metadata != nullptr ? metadata->find("dependencies") : nullptr) {
      for (const Value& item : list->items) {
        if (const auto requirement = Requirement::try_parse(item.text))
          project.dependencies.push_back(*requirement);
      }
    }
  } else if (!is_file(folder / "setup.py")) {
    throw Error::usage(format("{} is not a Python project", folder),
                       "it has no pyproject.toml and no setup.py",
                       "name the project's folder, or an sdist");
  }
  project.uses_torch =
      std::ranges::count(project.build_requires, "torch", &Requirement::name) > 0 ||
      imports_torch(folder / "setup.py") || finds_torch(folder / "CMakeLists.txt");
  for (const char* name :
       {"pyproject.toml", "setup.py", "setup.cfg", "CMakeLists.txt", "meson.build"}) {
    for (const std::string& line : split_lines(try_read_file(folder / name).value_or("")))
      project.scripts += to_lower(line.substr(0, line.find('#'))) + "\n";
  }
  return project;
}

}  // namespace kw
