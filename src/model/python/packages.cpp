#include "model/python/packages.h"

#include "base/error.h"
#include "base/text.h"
#include "format/wheel/metadata_file.h"
#include "format/wheel/record_file.h"
#include "model/cpu_arch.h"

namespace kw {

std::vector<Requirement> PythonPackage::requirements() const {
  std::vector<Requirement> found;
  const MetadataFile metadata(try_read_file(dist_info / "METADATA").value_or(""));
  for (const std::string& text : metadata.all("Requires-Dist")) {
    if (auto requirement = Requirement::try_parse(text)) found.push_back(std::move(*requirement));
  }
  return found;
}

std::vector<std::string> PythonPackage::files() const {
  std::vector<std::string> paths;
  try {
    for (RecordRow& row : parse_record(read_file(dist_info / "RECORD")))
      paths.push_back(std::move(row.path));
  } catch (const Error&) {
    return {};
  }
  return paths;
}

InstalledPackages list_packages(const std::vector<fs::path>& folders) {
  InstalledPackages packages;
  for (const fs::path& folder : folders) {
    for (const fs::path& entry : list_folder(folder)) {
      if (entry.extension() != ".dist-info" && entry.extension() != ".egg-info") continue;
      const std::vector<std::string> parts = split(entry.stem().native(), '-');
      const auto version = parts.size() >= 2 ? Version::try_parse(parts[1]) : std::nullopt;
      const std::string name = canonical_package_name(parts[0]);
      if (version) packages.emplace(name, PythonPackage{name, *version, entry});
    }
  }
  return packages;
}

std::set<std::string> packages_brought_by(const std::string& name,
                                          const InstalledPackages& packages) {
  std::set<std::string> brought;
  std::set<std::pair<std::string, std::string>> seen;
  for (std::vector<std::pair<std::string, std::string>> open = {{name, ""}}; !open.empty();) {
    const auto [package, extra] = open.back();
    open.pop_back();
    if (!packages.contains(package) || !seen.emplace(package, extra).second) continue;
    brought.insert(package);
    const MarkerValues markers = {{"sys_platform", "linux"},
                                  {"platform_system", "Linux"},
                                  {"platform_machine", cpu_arch_name(own_cpu_arch())},
                                  {"extra", extra}};
    for (const Requirement& requirement : packages.at(package).requirements()) {
      if (!requirement.applies(markers)) continue;
      open.emplace_back(requirement.name, "");
      for (const std::string& more : requirement.extras) open.emplace_back(requirement.name, more);
    }
  }
  return brought;
}

std::string describe_packages(const InstalledPackages& packages) {
  std::string text;
  for (const auto& [name, package] : packages) {
    text +=
        format("{} {} {}\n", name, package.version, file_identity(package.dist_info / "RECORD"));
  }
  return text;
}

}  // namespace kw
