#include "backend/hooks.h"

#include "backend/archives.h"
#include "backend/metadata.h"
#include "backend/ninja_build.h"
#include "backend/package_files.h"
#include "backend/project_files.h"
#include "backend/project_version.h"
#include "backend/sources.h"
#include "base/embedded.h"
#include "base/program.h"
#include "base/sha256.h"
#include "base/text.h"

namespace kw {
namespace {

std::string dist_info_of(const ProjectMetadata& metadata) {
  return metadata.stem() + ".dist-info";
}

ArchiveMembers metadata_members(const BackendJob& job, const ProjectMetadata& metadata) {
  const std::string folder = dist_info_of(metadata);
  ArchiveMembers members = {{folder + "/METADATA", {.text = metadata.core.text()}}};
  if (!metadata.entry_points.empty())
    members[folder + "/entry_points.txt"] = {.text = metadata.entry_points};
  for (const fs::path& file : metadata.licence_files)
    members[format("{}/licenses/{}", folder, file)] = {job.project / file};
  return members;
}

std::string python_bytes(const std::string& text) {
  std::string literal;
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    literal += plain ? std::string(1, c) : format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return format("os.fsdecode(b\"{}\")", literal);
}

// Instead of the project's files, a finder that leads to them.
void add_editable_finder(const BackendJob& job, const ProjectMetadata& metadata,
                         const PackageFiles& files, ArchiveMembers& members) {
  std::map<std::string, fs::path> places;
  for (const auto& [name, file] : files) {
    const std::vector<std::string> parts = split(name, '/');
    if (parts.size() == 1 && file.extension() != ".py") continue;
    fs::path place = job.project / file;
    for (std::size_t i = 1; i < parts.size(); ++i) place = place.parent_path();
    places.emplace(parts.size() == 1 ? file.stem().native() : parts[0], place);
  }
  std::string call;
  for (const auto& [name, place] : places)
    call += format("    {}: {},\n", python_bytes(name), python_bytes(place));
  const std::string module = format("_{}_editable", metadata.distribution);
  members[module + ".py"] = {.text = format("{}\n\ninstall({{\n{}}})\n",
                                            embedded_file("src/backend/editable_finder.py"), call)};
  members[module + ".pth"] = {.text = format("import {}\n", module)};
}

// The last wheel stays in the build folder, as compressing is most of a rebuild with no change.
void write_or_reuse_wheel(const BuildFolder& build, const ArchiveMembers& members,
                          const std::string& dist_info, const fs::path& path, std::uint64_t time) {
  Sha256 hash;
  hash.field(std::to_string(time));
  for (const auto& [name, member] : members) {
    hash.field(name).field(member.text);
    if (!member.file.empty())
      hash.field(sha256_file(member.file).hex()).field(is_executable(member.file) ? "x" : "");
  }
  const fs::path kept = build.path() / "wheel" / hash.digest().hex();
  if (!is_file(kept)) {
    remove_tree(kept.parent_path());
    make_folders(kept.parent_path());
    write_new_wheel(kept, members, dist_info, time);
  }
  make_folders(path.parent_path());
  AtomicFile copy(path);
  copy_hashed(kept, copy.file());
  copy.commit();
}

// For every vendor and every torch.
std::set<fs::path> files_needed_to_build(const BackendJob& job, const ProjectMetadata& metadata) {
  const BackendSettings& settings = job.config.settings().backend;
  std::set<fs::path> files(metadata.inputs.begin(), metadata.inputs.end());
  if (is_file(job.project / "kernelwheel.toml")) files.emplace("kernelwheel.toml");
  for (const auto& [name, file] : find_package_files(job.project, metadata.distribution, settings))
    files.insert(file);
  for (const Extension& extension : settings.extensions()) {
    ExtensionOptions all;
    for (const ExtensionRule& rule : extension.rules) all.add(rule.options);
    all.exclude = extension.rules[0].options.exclude;
    files.merge(find_sources(job.project, extension, all).files);
    for (const std::string& folder : all.include_dirs) {
      // For the headers that a macro names.
      if (folder.starts_with('/') || tidy_path(folder).empty()) continue;
      for (const fs::path& file : files_below(job.project, folder)) {
        if (is_header_file(file)) files.insert(file);
      }
    }
  }
  return files;
}

}  // namespace

std::vector<std::string> hook_requirements(const BackendJob& job) {
  std::vector<std::string> requirements =
      binding_requirements(job.config.settings().backend.extensions());
  if (!find_ninja(job.host)) requirements.emplace_back("ninja");
  return requirements;
}

std::string hook_metadata(const BackendJob& job, const fs::path& folder) {
  ProjectMetadata metadata = read_metadata(job);
  if (metadata.has_dynamic_dependencies) metadata.add_dependencies(binding_pins(find_target(job)));
  for (const auto& [name, member] : metadata_members(job, metadata))
    write_file(folder / name, member.file.empty() ? member.text : read_file(member.file));
  return dist_info_of(metadata);
}

std::string hook_wheel(const BackendJob& job, const fs::path& folder, bool editable) {
  ProjectMetadata metadata = read_metadata(job);
  const BuildTarget target = find_target(job);
  if (metadata.has_dynamic_dependencies) metadata.add_dependencies(binding_pins(target));
  const BackendSettings& settings = target.settings.backend;
  const PackageFiles files = find_package_files(job.project, metadata.distribution, settings);
  const BuildFolder build(job, target.cell);
  if (const auto& toolkit = target.toolkit) {
    tell_builder(format("using {} ({}) in {}", toolkit->toolkit.title(), toolkit->full_version,
                        toolkit->root));
  }
  tell_builder(format("building {} in {}", target.cell, build.path()));
  const Bindings bindings(job, target, build);
  const std::vector<fs::path> libraries =
      build_extensions({job, target, build, bindings, editable});

  ArchiveMembers members = metadata_members(job, metadata);
  if (editable) {
    add_editable_finder(job, metadata, files, members);
  } else {
    for (const auto& [name, file] : files) members[name] = {job.project / file};
  }
  for (const fs::path& library : libraries) members[library] = {build.path() / "lib" / library};
  const WheelReach reach =
      reach_of(settings.extensions(), target.python.version, target.circumstances());
  const std::string tag = format("{}-{}-{}", reach.python_tag, reach.abi_tag, bindings.platform());
  members[dist_info_of(metadata) + "/WHEEL"] = {
      .text =
          format("Wheel-Version: 1.0\nGenerator: kernelwheel {}\nRoot-Is-Purelib: false\nTag: {}\n",
                 own_version(), tag)};
  std::string name = format("{}-{}.whl", metadata.stem(), tag);
  write_or_reuse_wheel(build, members, dist_info_of(metadata), absolute_path(folder) / name,
                       archive_time(job.host));
  return name;
}

std::string hook_sdist(const BackendJob& job, const fs::path& folder) {
  const BackendSettings& settings = job.config.settings().backend;
  const ProjectMetadata metadata = read_metadata(job);
  std::set<fs::path> files = files_needed_to_build(job, metadata);
  for (const fs::path& file : tracked_files(job).value_or(std::vector<fs::path>()))
    files.insert(file);
  for (const std::string& glob : settings.sdist_include) {
    const std::vector<fs::path> found = glob_files(job.project, glob);
    if (found.empty()) {
      throw Error::usage(format("sdist-include \"{}\" matches no file", glob), {},
                         "write it relative to the project");
    }
    files.insert(found.begin(), found.end());
  }
  ArchiveMembers members;
  PathGlobs excluded(settings.sdist_exclude);
  for (const fs::path& file : files) {
    if (file != "pyproject.toml" && excluded.matches(file)) continue;
    if (leaves_project(file)) {
      throw Error::usage(format("an sdist cannot hold {}", file), "it lies outside the project",
                         "reach it through a link inside the project, or build only wheels");
    }
    members[file] = {job.project / file};
  }
  warn_of_unmatched("sdist-exclude", excluded.unmatched());
  members["PKG-INFO"] = {.text = metadata.core.text()};
  std::string name = metadata.stem() + ".tar.gz";
  make_folders(folder);
  write_sdist(absolute_path(folder) / name, members, metadata.stem(), archive_time(job.host));
  return name;
}

}  // namespace kw
