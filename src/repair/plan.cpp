#include "repair/plan.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "format/elf/elf_strip.h"
#include "format/wheel/install_path.h"

namespace kw {
namespace {

constexpr std::size_t name_hash_digits = 8;

// libfoo.so.1.2 becomes libfoo-0123abcd.so.1.2, so that it cannot clash with another wheel's copy.
std::string hashed_name(const std::string& name, const Digest& digest) {
  const std::string suffix = "-" + digest.hex().substr(0, name_hash_digits);
  const std::string stem = name.substr(0, name.find('.'));
  return stem.ends_with(suffix) ? name : stem + suffix + name.substr(stem.size());
}

std::vector<std::optional<Digest>> name_bundled(Resolution& resolution, unsigned threads) {
  std::vector<std::optional<Digest>> digests(resolution.binaries.size());
  parallel_for(digests.size(), threads, [&](std::size_t i) {
    Binary& binary = resolution.binaries[i];
    if (binary.entry) return;
    digests[i] = sha256_file(binary.file);
    if (!binary.keeps_name) {
      binary.member = join_path(folder_of(binary.member),
                                hashed_name(file_name_of(binary.member), *digests[i]));
    }
    require_safe_member_name(binary.member);
    binary.path = install_path(binary.member);
  });
  return digests;
}

void require_all_found(const WheelName& name, const Resolution& resolution) {
  std::vector<std::string> lines;
  for (const LibraryDecision& library : library_decisions(resolution)) {
    if (library.source != LibrarySource::missing) continue;
    lines.push_back(format("{}, needed by {}", library.name, *library.needed_by.begin()));
  }
  if (lines.empty()) return;
  throw Error(format("cannot repair {}", name), format("cannot find {}", join(lines, "; ")),
              "put its folder on LD_LIBRARY_PATH (link-time stubs do not count), or exclude it if "
              "your users have it");
}

std::vector<std::string> choose_tags(const WheelName& name, const Analysis& analysis,
                                     const RepairOptions& options) {
  const Policy& system = *analysis.system;
  const Policy* oldest = analysis.platform.oldest;
  if (const auto objections = objections_to(system, analysis.resolution); !objections.empty()) {
    throw Error(format("{} does not meet {}", name, system.tag), join(objections, "; "),
                format("build it with an older toolchain, such as a manylinux image's{}",
                       oldest != nullptr ? format(", or ask for {}", oldest->tag) : ""));
  }
  if (const auto needs = isa_needs(analysis.resolution); options.check_isa && !needs.empty()) {
    throw Error(format("{} would not run on every x86-64 CPU", name), join(needs, "; "),
                "build it for baseline x86-64, or pass --disable-isa-ext-check");
  }
  if (!options.update_tags) return name.platform_tags;
  const Policy& asked = parse_platform(options.platform) ? system : *oldest;
  return platform_tags(name.platform_tags, analysis.resolution, *oldest, asked,
                       options.only_platform);
}

// Scripts are installed where no fixed path leads to site-packages.
bool must_move_to_site_packages(const LinkedBinary& binary) {
  return binary.path.starts_with("bin/") && std::ranges::any_of(binary.links, [](const Link& link) {
           return std::ranges::any_of(link.folders, is_in_site_packages);
         });
}

// Keeps the entries that lead to a place in the environment, whatever they are there for, and adds
// the folders that are not reached. `path` is where the binary is to be installed.
std::vector<std::string> new_run_path(const LinkedBinary& binary, const std::string& path,
                                      std::vector<std::string>& warnings) {
  std::vector<std::string> entries;
  std::set<std::string> folders;
  const bool stays = binary.entry && path == binary.path;
  const auto keep_old_entries = [&] {
    const std::vector<std::string> old = binary.elf.run_path();
    for (std::size_t i = 0; i < old.size(); ++i) {
      const auto& place = binary.run_path_places[i];
      if (!place) continue;
      const bool is_kept = stays && after_origin(old[i]);
      const auto entry = is_kept ? old[i] : run_path_to(path, *place);
      if (entry && !contains(*entry, ":") && (folders.insert(*place).second || is_kept))
        entries.push_back(*entry);
    }
  };
  if (stays) keep_old_entries();
  for (const Link& link : binary.links) {
    if (stays && link.reached) continue;
    for (const std::string& folder : link.folders) {
      if (!folders.insert(folder).second) continue;
      const auto entry = run_path_to(path, folder);
      if (entry && !contains(*entry, ":")) {
        entries.push_back(*entry);
      } else if (link.target) {
        throw Error(format("no run path can lead from {} to {}", binary.member, link.name),
                    "the loader cannot search a folder with a colon in its name");
      } else {
        warnings.push_back(
            format("{} is installed outside site-packages, and will find {} only if "
                   "it is loaded already",
                   binary.member, link.name));
      }
    }
  }
  // Last, so that a library which is moved finds the copies that move with it.
  if (!stays) keep_old_entries();
  return entries;
}

void change_links(const LinkedBinary& binary, const Resolution& resolution, ElfChanges& changes,
                  std::vector<std::string>& warnings) {
  for (const Link& link : binary.links) {
    if (link.is_opened) continue;
    const std::string name =
        file_name_of(link.target ? resolution.binaries[*link.target].path : link.name);
    const bool versioned =
        std::ranges::count(binary.elf.version_needs, link.name, &ElfVersionNeed::library) != 0;
    if (link.source == LibrarySource::python && !binary.elf.interpreter && !versioned) {
      changes.removed_libraries.insert(link.name);
      continue;
    }
    if (link.source == LibrarySource::python) {
      warnings.push_back(
          format("{} needs {}, which many Pythons do not have", binary.member, link.name));
    }
    if (name != link.name) changes.renamed_libraries[link.name] = name;
  }
}

// Whether the repair leads the need to a member, or gives it a name, that it did not have.
bool is_rebound(const Link& link, const Resolution& resolution) {
  if (link.source == LibrarySource::bundled || link.source == LibrarySource::missing) return false;
  if (!link.target) return contains(link.name, "/");
  return !link.reached || file_name_of(resolution.binaries[*link.target].path) != link.name;
}

std::vector<std::string> missing_requirements(const Wheel& wheel, const Resolution& resolution) {
  const std::set<std::string> declared = declared_packages(wheel);
  std::map<std::string, const Link*> undeclared;
  for (const LinkedBinary& binary : resolution.binaries) {
    for (const Link& link : binary.links) {
      const auto is_declared = [&](const std::string& name) { return declared.contains(name); };
      if (!link.packages.empty() && std::ranges::none_of(link.packages, is_declared)) {
        undeclared.emplace(link.provider, &link);
      }
    }
  }
  std::vector<std::string> warnings;
  for (const auto& [provider, link] : undeclared) {
    // Declaring one package, such as torch, may settle others.
    const auto brings_it = [&, own = provider](const std::string& name) {
      return name != own && undeclared.contains(name);
    };
    if (std::ranges::any_of(link->packages, brings_it)) continue;
    warnings.push_back(format("{} is left out, but no Requires-Dist installs it: depend on {}",
                              link->name, join(link->packages, " or ")));
  }
  return warnings;
}

}  // namespace

Analysis analyse_wheel(const Wheel& wheel, const RepairOptions& options, unsigned threads) {
  const std::optional<PlatformTag> wanted = parse_platform(options.platform);
  Analysis analysis{.survey = survey_wheel(wheel, wanted, threads)};
  analysis.system = &system_policy(wanted, analysis.survey.libc, analysis.survey.cpu);
  analysis.resolution = resolve_libraries(wheel, analysis.survey, *analysis.system, options);
  analysis.platform = choose_platform(analysis.resolution, *analysis.system);
  return analysis;
}

std::vector<LibraryDecision> library_decisions(const Resolution& resolution) {
  std::map<std::tuple<std::string, LibrarySource, std::string>, LibraryDecision> decisions;
  for (const LinkedBinary& binary : resolution.binaries) {
    for (const Link& link : binary.links) {
      LibraryDecision decision{.name = link.name,
                               .source = link.source,
                               .provider = link.provider,
                               .is_opened = link.is_opened};
      if (link.target) {
        decision.file = resolution.binaries[*link.target].file;
        decision.member = resolution.binaries[*link.target].member;
      } else {
        for (const std::string& folder : link.folders) {
          decision.folders.push_back(fs::path(folder).lexically_relative(site_packages_path));
        }
      }
      const std::tuple key(link.name, link.source, decision.member + decision.file.native());
      LibraryDecision& known = decisions.try_emplace(key, decision).first->second;
      const std::string user = binary.entry ? binary.member : binary.file.native();
      known.needed_by.insert(user);
      known.is_opened &= link.is_opened;
      if (is_rebound(link, resolution)) known.rebound.insert(user);
    }
  }
  std::vector<LibraryDecision> list;
  list.reserve(decisions.size());
  for (auto& [key, decision] : decisions) list.push_back(std::move(decision));
  return list;
}

std::vector<std::string> isa_needs(const Resolution& resolution) {
  std::vector<std::string> lines;
  for (const Binary& binary : resolution.binaries) {
    const int level = binary.elf.x86_64_level();
    if (level > 1) lines.push_back(format("{} needs x86-64-v{}", binary.member, level));
  }
  return lines;
}

std::vector<std::string> warnings_about(const Wheel& wheel, const Analysis& analysis) {
  std::vector<std::string> warnings = analysis.survey.warnings;
  std::ranges::copy(analysis.resolution.warnings, std::back_inserter(warnings));
  for (const Binary& driver : analysis.resolution.drivers) {
    warnings.push_back(
        format("{} is a copy or a stub of the GPU's driver, and would hide the real "
               "one: repair drops it unless it is included by name",
               driver.member));
  }
  for (std::string& line : missing_requirements(wheel, analysis.resolution)) {
    warnings.push_back(std::move(line));
  }
  for (std::string& line : isa_needs(analysis.resolution)) warnings.push_back(std::move(line));
  return warnings;
}

RepairPlan plan_repair(const Wheel& wheel, Analysis& analysis, const RepairOptions& options,
                       unsigned threads) {
  Resolution& resolution = analysis.resolution;
  require_all_found(wheel.name(), resolution);
  RepairPlan plan{.platform_tags = choose_tags(wheel.name(), analysis, options),
                  .warnings = warnings_about(wheel, analysis)};
  for (const std::string& tag : wheel.name().platform_tags) {
    if (PlatformTag::try_parse(tag) && std::ranges::count(plan.platform_tags, tag) == 0) {
      plan.warnings.push_back(format("the tag {} is dropped: the wheel does not meet it", tag));
    }
  }
  const std::vector<std::optional<Digest>> digests = name_bundled(resolution, threads);
  plan.libraries = library_decisions(resolution);
  for (const Binary& driver : resolution.drivers) plan.dropped_members.push_back(driver.member);

  std::map<std::string, std::string> added;
  for (std::size_t i = 0; i < resolution.binaries.size(); ++i) {
    const LinkedBinary& binary = resolution.binaries[i];
    BinaryPlan step{.binary = &binary, .member = binary.member, .file_digest = digests[i]};
    if (!binary.entry) {
      const auto [first, is_new] = added.emplace(binary.member, digests[i]->hex());
      const bool is_member = wheel.zip().find(binary.member) != nullptr;
      if (binary.keeps_name && (is_member || first->second != digests[i]->hex())) {
        throw Error(format("cannot bundle {}", binary.file),
                    format("it is opened by its name, and another library is {}", binary.member),
                    "exclude it, or build against one of the two");
      }
      // Any other name holds the content's hash, so it is taken by the same library.
      if (is_member || !is_new) continue;
      step.changes.soname = file_name_of(binary.member);
    } else if (must_move_to_site_packages(binary)) {
      step.member = format("{}.scripts/{}", wheel.name().distribution, binary.path.substr(4));
    }
    change_links(binary, resolution, step.changes, plan.warnings);
    auto run_path = new_run_path(binary, install_path(step.member), plan.warnings);
    // A DT_RPATH beside a DT_RUNPATH is not searched, but may name the build machine too.
    const bool has_both =
        binary.elf.rpath && binary.elf.runpath && binary.elf.rpath != binary.elf.runpath;
    if (run_path != binary.elf.run_path() || has_both) step.changes.run_path = std::move(run_path);
    step.changes.strip = options.strip && has_strippable_sections(binary.elf);
    if (!step.changes.empty()) plan.binaries.push_back(std::move(step));
  }
  return plan;
}

}  // namespace kw
