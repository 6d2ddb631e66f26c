#include "repair/installed_packages.h"

#include <cctype>

#include "base/process.h"
#include "base/text.h"
#include "base/url.h"
#include "format/wheel/install_path.h"
#include "format/wheel/metadata_file.h"
#include "model/python/packages.h"

namespace kw {
namespace {

using Owners = std::map<fs::path, InstalledPackage>;
// From each path that a system database might list, to the file that it means.
using Spellings = std::map<std::string, fs::path>;

InstalledPackage package(const std::string& type, const std::string& name,
                         const std::string& version) {
  return {name, version,
          format("pkg:{}/{}@{}", type, percent_encoded(name), percent_encoded(version))};
}

std::string distribution_id(const fs::path& root) {
  for (const std::string& line : split_lines(try_read_file(root / "etc/os-release").value_or(""))) {
    if (line.starts_with("ID=")) return percent_encoded(replace_all(line.substr(3), "\"", ""));
  }
  return "linux";
}

// Both databases are paragraphs of "Key: value" lines.
std::vector<std::string> paragraphs(const fs::path& file) {
  return split(replace_all(try_read_file(file).value_or(""), "\n\n", "\n\f"), '\f');
}

void ask_dpkg(const fs::path& root, const Spellings& wanted, Owners& owners) {
  for (const std::string& paragraph : paragraphs(root / "var/lib/dpkg/status")) {
    const MetadataFile status(paragraph);
    const std::string name = status.first("Package").value_or("");
    const std::string architecture = status.first("Architecture").value_or("all");
    if (architecture == "all") continue;
    const fs::path info = root / "var/lib/dpkg/info";
    auto list = try_read_file(info / format("{}:{}.list", name, architecture));
    if (!list) list = try_read_file(info / format("{}.list", name));
    for (const auto& [path, file] : wanted) {
      if (!list || !contains(*list, "\n" + path + "\n")) continue;
      owners.emplace(file, package("deb/" + distribution_id(root), name,
                                   status.first("Version").value_or("")));
    }
  }
}

void ask_apk(const fs::path& root, const Spellings& wanted, Owners& owners) {
  for (const std::string& paragraph : paragraphs(root / "lib/apk/db/installed")) {
    std::map<char, std::string> fields;
    for (const std::string& line : split_lines(paragraph)) {
      if (line.size() < 2) continue;
      fields[line[0]] = line.substr(2);
      if (line[0] != 'R') continue;
      const auto found = wanted.find(format("/{}/{}", fields['F'], fields['R']));
      if (found == wanted.end()) continue;
      owners.emplace(found->second,
                     package("apk/" + distribution_id(root), fields['P'], fields['V']));
    }
  }
}

// Its database is not text, so this is the one question that needs another program.
void ask_rpm(const fs::path& root, const Spellings& wanted, Owners& owners) {
  const auto rpm = find_program("rpm");
  for (const auto& [path, file] : wanted) {
    if (!rpm || owners.contains(file)) continue;
    const ProcessResult answer = run_process(
        {.argv = {*rpm, "--root", root, "-qf", "--qf", "%{NAME} %{VERSION}-%{RELEASE} ", path}});
    const std::vector<std::string> words = split_any(answer.out, " ");
    if (answer.ok() && words.size() >= 2) {
      owners.emplace(file, package("rpm/" + distribution_id(root), words[0], words[1]));
    }
  }
}

// What follows the last site-packages or dist-packages folder in `path`.
std::optional<std::string> path_below_site_packages(const fs::path& path) {
  std::optional<std::string> below;
  for (const fs::path& step : path.lexically_normal()) {
    if (below) below = join_path(*below, step.native());
    if (step == "site-packages" || step == "dist-packages") below = "";
  }
  return below;
}

}  // namespace

PackageLibraries::PackageLibraries(const fs::path& site_packages) {
  for (const auto& [name, installed] : list_packages({site_packages})) {
    for (const std::string& path : installed.files()) {
      if (contains(file_name_of(path), ".so"))
        owners_.emplace(path, package("pypi", name, installed.version.str()));
    }
  }
}

const InstalledPackage* PackageLibraries::owner(const std::string& relative) const {
  const auto found = owners_.find(relative);
  return found == owners_.end() ? nullptr : &found->second;
}

std::set<std::string> PackageLibraries::folders_holding(const std::string& name) const {
  std::set<std::string> folders;
  for (const auto& [path, owner] : owners_) {
    if (file_name_of(path) == name) folders.insert(folder_of(path));
  }
  return folders;
}

std::optional<std::string> place_in_environment(const fs::path& folder,
                                                const std::optional<fs::path>& site_packages) {
  if (const auto below = path_below_site_packages(folder)) return in_site_packages(*below);
  const fs::path path = absolute_path(folder);
  for (fs::path lib = path; lib != lib.root_path(); lib = lib.parent_path()) {
    if (lib.filename() != "lib" && lib.filename() != "lib64") continue;
    const fs::path prefix = lib.parent_path();
    if (is_file(prefix / "pyvenv.cfg") || (site_packages && is_folder(prefix / "conda-meta") &&
                                           is_within(absolute_path(*site_packages), lib))) {
      return path.lexically_relative(prefix).native();
    }
  }
  return std::nullopt;
}

Owners find_owners(const std::set<fs::path>& files, const fs::path& root) {
  Owners owners;
  Spellings wanted;
  for (const fs::path& file : files) {
    if (const auto relative = path_below_site_packages(file)) {
      const PackageLibraries site(file.native().substr(0, file.native().size() - relative->size()));
      if (const InstalledPackage* owner = site.owner(*relative)) owners.emplace(file, *owner);
    } else if (is_within(file, root)) {
      const std::string path = "/" / file.lexically_relative(root);
      wanted.emplace(path, file);
      // Where /lib is a link to /usr/lib, packages still list either.
      if (path.starts_with("/usr/lib")) wanted.emplace(path.substr(4), file);
    }
  }
  if (wanted.empty()) return owners;
  ask_dpkg(root, wanted, owners);
  ask_apk(root, wanted, owners);
  ask_rpm(root, wanted, owners);
  return owners;
}

}  // namespace kw
