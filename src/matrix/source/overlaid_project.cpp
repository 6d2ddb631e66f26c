#include "matrix/source/overlaid_project.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/glob.h"
#include "base/text.h"
#include "model/plan/placeholders.h"

namespace kw {
namespace {

// An empty folder does not count, as that is how a submodule looks before it is fetched.
bool has_match(const fs::path& folder, const std::string& glob) {
  return std::ranges::any_of(expand_glob(folder, glob), [&](const fs::path& entry) {
    return is_file(folder / entry) || !list_folder(folder / entry).empty();
  });
}

void require_files(const fs::path& project, const OverlaySettings& overlay) {
  std::vector<std::string> faults;
  const auto look_in = [&](const fs::path& folder, const std::vector<std::string>& globs) {
    std::vector<std::string> missing;
    for (const std::string& glob : globs) {
      if (!has_match(glob.starts_with('/') ? "/" : folder, glob)) missing.push_back(glob);
    }
    if (!missing.empty()) faults.push_back(format("{} lacks {}", folder, join(missing, ", ")));
  };
  look_in(project, overlay.require_source);
  look_in(overlay.folder, overlay.require_overlay);
  if (faults.empty()) return;
  throw Error("required input files are missing", join(faults, "; "),
              "check the folders; a checkout may need `git submodule update --init --recursive`");
}

void require_overlay_folder(const fs::path& project, const OverlaySettings& overlay) {
  if (overlay.folder.empty()) {
    const bool names_it =
        fill_in(overlay.build_command, {{"overlay", ""}}) != overlay.build_command;
    if (!names_it && overlay.require_overlay.empty()) return;
    throw Error::usage(format("`{}` needs an overlay, but none is named",
                              names_it ? "build-command" : "require-overlay"),
                       {}, "name its folder with --overlay");
  }
  if (!is_folder(overlay.folder)) {
    throw Error::usage(format("there is no overlay folder {}", overlay.folder), {},
                       "in a config file, the path starts from that file's folder");
  }
  if (fs::equivalent(overlay.folder, project)) {
    throw Error::usage(format("the overlay {} is the project itself", overlay.folder), {},
                       "name the source to lay it over: kernelwheel build SOURCE --config FILE");
  }
}

}  // namespace

Project load_overlaid_project(const fs::path& folder, const OverlaySettings& overlay) {
  require_overlay_folder(folder, overlay);
  require_files(folder, overlay);

  std::map<fs::path, fs::path> entries;
  for (const fs::path& layer : {folder, overlay.folder}) {
    for (const fs::path& entry : list_folder(layer)) entries[entry.filename()] = entry;
  }
  const bool is_python_project = entries.contains("pyproject.toml") || entries.contains("setup.py");
  if (!is_python_project && !overlay.build_command.empty()) return {.folder = folder};
  if (!is_python_project || overlay.folder.empty()) return Project::load(folder);

  // The files that describe a project all lie at its top.
  const TempDir view;
  for (const auto& [name, entry] : entries) fs::create_symlink(entry, view.path() / name);
  Project project = Project::load(view.path());
  project.folder = folder;
  return project;
}

}  // namespace kw
