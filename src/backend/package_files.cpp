#include "backend/package_files.h"

#include <algorithm>
#include <set>

#include "backend/job.h"
#include "backend/project_files.h"
#include "base/text.h"
#include "model/config/extension.h"

namespace kw {
namespace {

constexpr std::initializer_list<const char*> package_roots = {"src", "python", ""};

bool is_python_file(const fs::path& file) {
  return file.extension() == ".py" || file.extension() == ".pyi" || file.filename() == "py.typed";
}

bool is_beside_the_library(const std::string& name) {
  return std::ranges::count(split_list("test tests testing bench benchmark benchmarks example "
                                       "examples doc docs scripts tools ci build dist third_party "
                                       "thirdparty 3rdparty"),
                            name) > 0;
}

// The first root with any: all that has an __init__.py, and what is named as the project or as an
// extension's package, as a namespace package has none.
std::vector<fs::path> discover_packages(const fs::path& project, const std::string& distribution,
                                        const BackendSettings& settings) {
  std::set<std::string> named = {distribution};
  for (const Extension& extension : settings.extensions())
    named.insert(split(extension.name, '.')[0]);
  for (const fs::path root : package_roots) {
    std::vector<fs::path> packages;
    for (const fs::path& entry : list_folder(project / root)) {
      const std::string name = entry.filename();
      const bool is_named = named.contains(entry.stem());
      if (is_file(entry) ? is_named && is_python_file(entry)
          : is_named     ? std::ranges::any_of(files_below(project, root / name), is_python_file)
                         : is_file(entry / "__init__.py") && !is_beside_the_library(name)) {
        packages.push_back(root / name);
      }
    }
    if (!packages.empty()) return packages;
  }
  return {};
}

fs::path named_package(const fs::path& project, const std::string& name) {
  for (const fs::path root : {"", "src", "python"}) {
    fs::path path = tidy_path(root / name);
    if (!path.empty() && (is_folder(project / path) || is_file(project / path))) return path;
  }
  throw Error::usage(format("`packages` names {}, which is not there", name), {},
                     "name a top-level package's folder, like src/mypkg");
}

// A file of a package goes with that. Any other keeps its path, less the packages' root.
fs::path place_in_wheel(const fs::path& file, const std::vector<fs::path>& packages) {
  for (const fs::path& package : packages) {
    if (is_within(file, package)) return file.lexically_relative(package.parent_path());
  }
  for (const fs::path& package : packages) {
    if (package.has_parent_path() && is_within(file, package.parent_path()))
      return file.lexically_relative(package.parent_path());
  }
  return file;
}

}  // namespace

PackageFiles find_package_files(const fs::path& project, const std::string& distribution,
                                const BackendSettings& settings) {
  std::vector<fs::path> packages = collect(
      settings.packages, [&](const std::string& name) { return named_package(project, name); });
  if (packages.empty()) packages = discover_packages(project, distribution, settings);

  PackageFiles files;
  PathGlobs excluded(settings.package_exclude);
  const auto add = [&](const fs::path& file) {
    if (excluded.matches(file)) return;
    const fs::path name = place_in_wheel(file, packages);
    if (leaves_project(name)) {
      throw Error::usage(format("{} has no place in the wheel", file),
                         "it lies outside the project", "put a link to it inside a package");
    }
    const fs::path& first = files.emplace(name, file).first->second;
    if (first == file) return;
    throw Error::usage(format("two files would be the wheel's {}", name),
                       format("{} and {}", first, file), "leave one out with package-exclude");
  };
  for (const fs::path& package : packages) {
    if (is_file(project / package)) add(package);
    for (const fs::path& file : files_below(project, package)) {
      const bool hidden = contains("/" + file.lexically_relative(package).native(), "/.");
      if (is_python_file(file) && !hidden) add(file);
    }
  }
  for (const std::string& glob : settings.package_data) {
    const std::vector<fs::path> found = glob_files(project, glob);
    if (found.empty()) {
      throw Error::usage(format("package-data \"{}\" matches no file", glob), {},
                         "write it relative to the project, like src/mypkg/configs/**");
    }
    std::ranges::for_each(found, add);
  }
  warn_of_unmatched("package-exclude", excluded.unmatched());
  return files;
}

}  // namespace kw
