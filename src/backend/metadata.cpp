#include "backend/metadata.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "backend/project_files.h"
#include "backend/project_version.h"
#include "base/text.h"
#include "model/python/requirement.h"

namespace kw {
namespace {

bool is_package_name(const std::string& name) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0; };
  return !name.empty() && is_letter(name.front()) && is_letter(name.back()) &&
         std::ranges::all_of(name,
                             [&](char c) { return is_letter(c) || contains("-_.", {&c, 1}); });
}

Requirement requirement_in(const Value& list, const std::string& text) {
  if (const auto requirement = Requirement::try_parse(text)) return *requirement;
  throw list.error(format("\"{}\" is not a requirement", text), {}, "see PEP 508");
}

class MetadataReader {
 public:
  MetadataReader(const BackendJob& job, const Value& table) : job_(job), table_(table) {}

  ProjectMetadata read() {
    require_known_keys();
    const Value& name = table_.at("name");
    if (!is_package_name(name.string())) {
      throw name.error(format("\"{}\" cannot be the name of a project", name.text), {},
                       "use letters and digits, with - _ or . between them");
    }
    result_.distribution = replace_all(canonical_package_name(name.text), "-", "_");
    result_.inputs = {"pyproject.toml"};
    result_.version = project_version(job_, declared_version());
    const bool names_imports =
        table_.find("import-names") != nullptr || table_.find("import-namespaces") != nullptr;
    header("Metadata-Version", names_imports ? "2.5" : "2.4");
    header("Name", name.text);
    header("Version", result_.version.str());
    if (result_.has_dynamic_dependencies) header("Dynamic", "Requires-Dist");
    if (const Value* text = table_.find("description")) header("Summary", one_line(*text));
    if (const Value* list = table_.find("keywords")) header("Keywords", join(list->strings(), ","));
    add_people("authors", "Author");
    add_people("maintainers", "Maintainer");
    add_licence();
    for (const Value& item : items("classifiers")) header("Classifier", one_line(item));
    for (const Value& url : entries("urls"))
      header("Project-URL", format("{}, {}", url.key, one_line(url)));
    for (const Value& item : items("import-names")) header("Import-Name", one_line(item));
    for (const Value& item : items("import-namespaces")) header("Import-Namespace", one_line(item));
    add_requirements();
    const std::string description = readme();
    result_.core = MetadataFile(description.empty() ? headers_ : headers_ + "\n" + description);
    add_entry_points();
    return result_;
  }

 private:
  std::vector<Value> items(const char* key) const {
    const Value* list = table_.find(key);
    if (list == nullptr) return {};
    return list->kind == Value::Kind::list ? list->items : std::vector{*list};
  }

  std::vector<Value> entries(const char* key) const {
    const Value* table = table_.find(key);
    return table == nullptr ? std::vector<Value>() : table->table();
  }

  static std::string one_line(const Value& value) {
    std::string text(trim(value.string()));
    if (text.find_first_of("\r\n") == std::string::npos) return text;
    throw value.error(format("`{}` must be one line", value.key), {},
                      "put long text in the readme");
  }

  void header(std::string_view name, std::string_view value) {
    if (trim(value).empty()) return;
    headers_ += format("{}: {}\n", name, join(split_lines(trim(value)), "\n        "));
  }

  std::string read_input(const Value& name) {
    const fs::path path = tidy_path(name.string());
    const auto text = try_read_file(job_.project / path);
    if (!text) throw name.error(format("there is no file {}", path), {}, "check the path");
    result_.inputs.push_back(path);
    return *text;
  }

  // For a file that goes into METADATA.
  std::string read_text(const Value& name) {
    std::string text = read_input(name);
    if (decodes_as_utf8(text)) return text;
    throw name.error(format("{} is not UTF-8", name.string()),
                     "pip refuses such text in a wheel's metadata", "save it as UTF-8");
  }

  void require_known_keys() {
    const std::vector<std::string> known = split_list(
        "name version description readme requires-python license license-files authors "
        "maintainers keywords classifiers urls scripts gui-scripts entry-points dependencies "
        "optional-dependencies import-names import-namespaces dynamic");
    for (const Value& item : table_.table()) {
      if (std::ranges::count(known, item.key) == 0) throw item.unknown_key(known);
    }
    for (const Value& field : items("dynamic")) {
      result_.has_dynamic_dependencies |= field.string() == "dependencies";
      if (field.text == "version" || field.text == "dependencies") continue;
      throw field.error(format("`{}` cannot be dynamic", field.text),
                        "only version and dependencies can", "write it in [project]");
    }
  }

  Version declared_version() {
    const Value* given = table_.find("version");
    const std::string& file = job_.config.settings().backend.version_file;
    if ((given != nullptr) == !file.empty()) {
      throw table_.error(given != nullptr ? "the version is given twice" : "there is no version",
                         {},
                         "set either version, or dynamic = [\"version\"] and "
                         "tool.kernelwheel.version-file");
    }
    const Value source = given != nullptr ? *given : Value{.text = file, .origin = "version-file"};
    const std::string text =
        given != nullptr ? given->string() : version_in_file(read_input(source));
    if (const auto version = Version::try_parse(text)) return *version;
    throw source.error(given != nullptr ? format("\"{}\" is not a version", text)
                                        : format("{} holds no version", file),
                       {},
                       given != nullptr ? "write it like \"1.2.0\""
                                        : "write 1.2.0 alone, or a line __version__ = \"1.2.0\"");
  }

  void add_people(const char* key, const std::string& field) {
    std::vector<std::string> names;
    std::vector<std::string> addresses;
    for (const Value& person : items(key)) {
      for (const Value& item : person.table()) {
        if (item.key != "name" && item.key != "email") throw item.unknown_key({"name", "email"});
      }
      std::string name = person.find("name") != nullptr ? one_line(person.at("name")) : "";
      const Value* email = person.find("email");
      if (email == nullptr) {
        names.push_back(name);
        continue;
      }
      if (name.find_first_of("()<>@,:;.\"[]") != std::string::npos)
        name = format("\"{}\"", replace_all(name, "\"", "\\\""));
      addresses.push_back(name.empty() ? one_line(*email)
                                       : format("{} <{}>", name, one_line(*email)));
    }
    header(field, join(names, ", "));
    header(field + "-email", join(addresses, ", "));
  }

  void add_licence() {
    std::set<fs::path> files;
    if (const Value* licence = table_.find("license")) {
      if (licence->kind != Value::Kind::table) {
        header("License-Expression", one_line(*licence));
      } else if (const Value* file = licence->find("file")) {
        header("License", read_text(*file));
        if (!leaves_project(result_.inputs.back())) files.insert(result_.inputs.back());
      } else {
        header("License", licence->at("text").string());
      }
    }
    for (const Value& glob : items("license-files")) {
      const std::vector<fs::path> found = glob_files(job_.project, glob.string());
      if (found.empty() || leaves_project(found[0])) {
        throw glob.error(format("\"{}\" matches no file in the project", glob.text), {},
                         "correct license-files");
      }
      files.insert(found.begin(), found.end());
    }
    if (table_.find("license-files") == nullptr) {
      for (const char* glob : {"LICEN[CS]E*", "COPYING*", "NOTICE*", "AUTHORS*"}) {
        for (const fs::path& file : glob_files(job_.project, glob)) files.insert(file);
      }
    }
    for (const fs::path& file : files) {
      header("License-File", file.native());
      result_.licence_files.push_back(file);
      result_.inputs.push_back(file);
    }
  }

  void add_requirements() {
    if (const Value* python = table_.find("requires-python")) {
      if (!Specifiers::try_parse(python->string())) {
        throw python->error(format("\"{}\" is not a range of versions", python->text), {},
                            "write it like \">=3.10\"");
      }
      header("Requires-Python", python->text);
    }
    for (const Value& item : items("dependencies"))
      header("Requires-Dist", requirement_in(item, item.string()).str());
    for (const Value& list : entries("optional-dependencies")) {
      if (!is_package_name(list.key))
        throw list.error(format("\"{}\" cannot be the name of an extra", list.key));
      const std::string extra = canonical_package_name(list.key);
      header("Provides-Extra", extra);
      for (const std::string& text : list.strings()) {
        Requirement requirement = requirement_in(list, text);
        std::string& marker = requirement.marker;
        marker = format("{}extra == \"{}\"", marker.empty() ? "" : "(" + marker + ") and ", extra);
        header("Requires-Dist", requirement.str());
      }
    }
  }

  std::string readme() {
    const Value* readme = table_.find("readme");
    if (readme == nullptr) return {};
    if (readme->kind == Value::Kind::table) {
      header("Description-Content-Type", one_line(readme->at("content-type")));
      const Value* file = readme->find("file");
      return file != nullptr ? read_text(*file) : readme->at("text").string();
    }
    const std::string name = to_lower(readme->string());
    header("Description-Content-Type", name.ends_with(".md")    ? "text/markdown"
                                       : name.ends_with(".rst") ? "text/x-rst"
                                                                : "text/plain");
    return read_text(*readme);
  }

  void add_entry_points() {
    const auto add = [&](const std::string& group, const std::vector<Value>& points) {
      if (points.empty()) return;
      result_.entry_points += format("[{}]\n", group);
      for (const Value& point : points) {
        if (group.ends_with("_scripts") && !contains(point.string(), ":")) {
          throw point.error(format("the script {} names no function", point.key), {},
                            "write it like \"mypkg.cli:main\"");
        }
        result_.entry_points += format("{} = {}\n", point.key, one_line(point));
      }
      result_.entry_points += "\n";
    };
    add("console_scripts", entries("scripts"));
    add("gui_scripts", entries("gui-scripts"));
    for (const Value& group : entries("entry-points")) {
      if (group.key == "console_scripts" || group.key == "gui_scripts") {
        throw group.error(format("`{}` cannot be in entry-points", group.key), {},
                          "use [project.scripts] or [project.gui-scripts]");
      }
      add(group.key, group.table());
    }
  }

  const BackendJob& job_;
  const Value& table_;
  std::string headers_;
  ProjectMetadata result_;
};

}  // namespace

std::string ProjectMetadata::stem() const {
  return format("{}-{}", distribution, version);
}

void ProjectMetadata::add_dependencies(const std::vector<std::string>& requirements) {
  std::vector<std::string> all = core.all("Requires-Dist");
  all.insert(all.end(), requirements.begin(), requirements.end());
  core.set("Requires-Dist", all);
}

ProjectMetadata read_metadata(const BackendJob& job) {
  const Value root = read_toml(job.project / "pyproject.toml", "pyproject.toml");
  const Value* table = root.find("project");
  if (table == nullptr) {
    throw Error::usage("pyproject.toml has no [project] table", {},
                       "add one, with a name and a version");
  }
  return MetadataReader(job, *table).read();
}

}  // namespace kw
