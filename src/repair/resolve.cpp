#include "repair/resolve.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "format/wheel/install_path.h"
#include "format/zip/zip_member.h"
#include "loader/library_search.h"
#include "model/gpu/provider.h"
#include "model/python/requirement.h"
#include "repair/companions.h"
#include "repair/installed_packages.h"
#include "repair/library_patterns.h"

namespace kw {
namespace {

template <class T>
void extend(std::vector<T>& list, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
  }
}

bool is_driver(const Binary& member) {
  const auto rows = providers_of(member.elf.soname.value_or(file_name_of(member.member)));
  return !rows.empty() && rows.front()->matches_kernel;
}

// What the loader searches on behalf of one binary: once the wheel is installed, as install paths,
// and on this machine.
struct Scope {
  SearchPath installed;
  SearchPath here;

  bool leads_to(const std::string& place) const {
    return std::ranges::count(installed.either(), place, &fs::path::native) != 0;
  }
};

class Resolver {
 public:
  Resolver(const Wheel& wheel, const std::vector<MemberScan>& scans, const Policy& policy,
           const RepairOptions& options)
      : wheel_(wheel),
        scans_(scans),
        policy_(policy),
        options_(options),
        search_(options.search, policy.tag.libc, *policy.tag.cpu),
        exclude_(options.exclude),
        include_(options.include),
        declared_(declared_packages(wheel)) {
    for (const std::string& text : wheel.metadata().all("Requires-Dist")) {
      if (const auto requirement = Requirement::try_parse(text))
        requirements_.push_back(*requirement);
    }
  }

  Resolution run(std::vector<Binary> members) {
    for (Binary& member : members) add_member(std::move(member));
    // What nothing needs is loaded first, and lends its DT_RPATH to what it loads.
    const std::size_t count = binaries().size();
    for (const bool needed : {false, true}) {
      for (std::size_t i = 0; i < count; ++i) {
        const Binary& binary = binaries()[i];
        if (needed == linked_.contains(file_name_of(binary.path))) load(i);
      }
    }
    extend(result_.warnings, exclude_.warnings("exclude"));
    extend(result_.warnings, include_.warnings("include"));
    return std::move(result_);
  }

 private:
  std::deque<LinkedBinary>& binaries() { return result_.binaries; }

  bool is_included(const std::string& name) {
    return (include_.match(name) || matches_any(options_.implied_include, name)) &&
           !is_c_library(name);
  }

  void add_member(Binary member) {
    const std::string name = file_name_of(member.path);
    const std::string soname = member.elf.soname.value_or(name);
    if (is_driver(member) && !is_included(soname)) {
      result_.drivers.push_back(std::move(member));
      return;
    }
    linked_.insert(member.elf.needed.begin(), member.elf.needed.end());
    by_path_.emplace(member.path, binaries().size());
    by_name_[name].push_back(binaries().size());
    if (soname != name) by_name_[soname].push_back(binaries().size());
    binaries().push_back({std::move(member), {}});
  }

  // Breadth first, like the loader.
  void load(std::size_t root) {
    for (std::deque<std::pair<std::size_t, Scope>> queue = {{root, {}}}; !queue.empty();) {
      auto [index, inherited] = std::move(queue.front());
      queue.pop_front();
      if (!loaded_.insert(index).second) continue;
      LinkedBinary& binary = binaries()[index];

      const Scope scope = scope_of(binary, inherited);
      for (const std::string& name : binary.elf.needed) {
        Link& link = binary.links.emplace_back(resolve(binary, name, scope));
        link.name = name;
        if (link.source != LibrarySource::system) binary.needs.libraries.erase(name);
      }
      for (const Companion& companion : companions_of(binary, scope)) {
        auto link = resolve_opened(binary, companion, scope);
        if (!link) continue;
        link->name = companion.name;
        link->is_opened = true;
        binary.links.push_back(std::move(*link));
      }
      for (Link& link : binary.links) {
        link.reached = std::ranges::all_of(
            link.folders, [&](const std::string& folder) { return scope.leads_to(folder); });
        if (link.target) queue.emplace_back(*link.target, scope);
      }
    }
  }

  std::optional<std::string> place_of(const fs::path& folder) const {
    return place_in_environment(folder, options_.site_packages);
  }

  // Also notes where in the environment each entry leads.
  Scope scope_of(LinkedBinary& binary, const Scope& loader) const {
    SearchPath::Folders installed;
    SearchPath::Folders all_here;
    for (const std::string& entry : binary.elf.run_path()) {
      const std::vector<fs::path> here = search_.expand(entry, binary.found_at.parent_path());
      extend(all_here, here);
      auto place = binary.entry ? resolve_run_path(binary.path, entry) : std::nullopt;
      if (place) installed.emplace_back(*place);
      if (!place && !here.empty() && here.back().is_absolute()) place = place_of(here.back());
      binary.run_path_places.push_back(std::move(place));
    }
    return {SearchPath::of(binary.elf, installed, loader.installed.handed_on, policy_.tag.libc),
            SearchPath::of(binary.elf, all_here, loader.here.handed_on, policy_.tag.libc)};
  }

  Link resolve(const Binary& binary, const std::string& needed, const Scope& scope) {
    const std::string name = file_name_of(needed);
    const bool included = is_included(name);
    const bool excluded = exclude_.match(needed);
    if (const auto member = on_run_path(binary, needed, scope)) return to_member(*member);
    if (policy_.allows_library(name) && (excluded || !included))
      return {.source = LibrarySource::system};
    if (is_libpython(name) && !included && !excluded) return {.source = LibrarySource::python};
    const auto provided = excluded || !included ? from_provider(name) : std::nullopt;
    if (!excluded) {
      if (auto link = rebind(binary, name, scope, provided)) return *link;
    }
    if (provided && !exclude_.name_paths()) return *provided;

    const auto found = search_.find(needed, scope.here);
    const bool left_out = (found && exclude_.match(found->file)) || excluded;
    if (provided) return *provided;
    if (left_out || !included) {
      if (auto link = from_site_packages(name, found, scope)) return *link;
    }
    if (left_out) return to_excluded(binary, found, scope);
    if (found) return bundle(binary, *found);
    // What is opened by name may need a library that is loaded by then, and have no way to it.
    const auto loaded = bundled_names_.find(name);
    return binary.keeps_name && loaded != bundled_names_.end() ? bundle(binary, loaded->second)
                                                               : Link();
  }

  // A need that its provider serves today is not turned to a member of another name: that is some
  // other binary's private copy.
  std::optional<Link> rebind(const Binary& binary, const std::string& name, const Scope& scope,
                             const std::optional<Link>& provided) {
    const auto is_declared = [&](const std::string& package) {
      return declared_.contains(package);
    };
    const bool is_served = provided && (provided->packages.empty() ||
                                        std::ranges::any_of(provided->packages, is_declared));
    const auto member = elsewhere_in_wheel(binary, name, scope, /*by_soname=*/!is_served);
    if (!member) return std::nullopt;
    Link link = to_member(*member);
    if (is_served) link.provider = provided->provider;
    return link;
  }

  // The repaired binary keeps the environment's folders, and the system's.
  bool stays_in_reach(const fs::path& folder) const {
    return place_of(folder) || search_.is_system_folder(folder);
  }

  std::vector<Companion> companions_of(const Binary& binary, const Scope& scope) const {
    std::vector<fs::path> folders = scope.here.either();
    std::erase_if(folders, [&](const fs::path& folder) {
      return !folder.is_absolute() || !is_folder(folder) ||
             (binary.entry && stays_in_reach(folder));
    });
    if (!binary.entry) extend(folders, {binary.found_at.parent_path()});
    if (folders.empty()) return {};
    const OpenedNames names =
        binary.entry
            ? read_opened_names(MemberSource(wheel_.zip(), wheel_.zip().entries()[*binary.entry],
                                             scans_[*binary.entry].index),
                                binary.elf)
            : read_opened_names(FileSource(binary.file), binary.elf);
    return find_companions(binary.elf.soname.value_or(file_name_of(binary.member)), names, folders,
                           search_);
  }

  // The binary may do without it, so whatever is amiss stops no repair.
  std::optional<Link> resolve_opened(const Binary& binary, const Companion& companion,
                                     const Scope& scope) {
    const std::string soname = companion.elf.soname.value_or(companion.name);
    // A bundled library's kin are part of it, wherever they lie and whoever else has them.
    const bool belongs = companion.is_kin && !binary.entry;
    if (companion.found.file == binary.file || policy_.allows_library(soname) ||
        is_libpython(soname) || std::ranges::count(binary.elf.needed, companion.name) != 0 ||
        on_run_path(binary, companion.name, scope) ||
        (!belongs && stays_in_reach(companion.found.path.parent_path()))) {
      return std::nullopt;
    }
    if (exclude_.match(companion.name) || exclude_.match(companion.found.file))
      return Link{.source = LibrarySource::excluded};
    if (const auto member = elsewhere_in_wheel(binary, companion.name, scope, /*by_soname=*/false))
      return to_member(*member);
    if (auto link = from_provider(soname); !is_included(companion.name) && link && !belongs) {
      link->packages.clear();
      return link;
    }
    if (const auto lacking = first_lacking(companion, scope)) {
      extend(result_.warnings,
             {format("{} may open {}, which is not bundled: it needs {}, which is not found",
                     file_name_of(binary.member), companion.name, *lacking)});
      return std::nullopt;
    }
    Link link = bundle(binary, companion.found);
    if (Binary& copy = binaries()[*link.target]; !std::exchange(copy.keeps_name, true)) {
      copy.member = join_path(folder_of(copy.member), companion.name);
      copy.path = install_path(copy.member);
    }
    return link;
  }

  std::optional<std::string> first_lacking(const Companion& companion, const Scope& scope) {
    std::vector<fs::path> own;
    for (const std::string& entry : companion.elf.run_path())
      extend(own, search_.expand(entry, companion.found.path.parent_path()));
    const SearchPath path =
        SearchPath::of(companion.elf, own, scope.here.handed_on, policy_.tag.libc);
    for (const std::string& name : companion.elf.needed) {
      if (!policy_.allows_library(name) && !is_libpython(name) && !by_name_.contains(name) &&
          !bundled_names_.contains(name) && !from_provider(name) && !exclude_.match(name) &&
          !search_.find(name, path)) {
        return name;
      }
    }
    return std::nullopt;
  }

  std::optional<std::size_t> on_run_path(const Binary& binary, const std::string& needed,
                                         const Scope& scope) const {
    std::vector<std::string> candidates;
    if (const auto path = resolve_run_path(binary.path, needed)) candidates.push_back(*path);
    for (const fs::path& folder : scope.installed.either())
      candidates.push_back(join_path(folder.native(), needed));
    for (const std::string& path : candidates) {
      if (const auto found = by_path_.find(path); found != by_path_.end()) return found->second;
    }
    return std::nullopt;
  }

  // A member that the run path fails to reach is still better than a second copy, unless the run
  // path leads to a different library of that name.
  std::optional<std::size_t> elsewhere_in_wheel(const Binary& binary, const std::string& name,
                                                const Scope& scope, bool by_soname) {
    if (!by_name_.contains(name)) return std::nullopt;
    std::vector<std::size_t> members = by_name_.at(name);
    std::erase_if(members, [&](std::size_t i) {
      const std::string& path = binaries()[i].path;
      return (!by_soname && file_name_of(path) != name) ||
             (!binary.path.starts_with("bin/") && !run_path_to(binary.path, folder_of(path)));
    });
    if (const auto linked_against = search_.find_in(scope.here.either(), name)) {
      const ElfFile elf = read_elf(FileSource(linked_against->file));
      std::erase_if(members, [&](std::size_t i) { return !is_same_build(binaries()[i].elf, elf); });
    }
    if (members.empty()) return std::nullopt;

    const auto rank = [&](std::size_t i) {
      const std::string& path = binaries()[i].path;
      const std::string shared(path.begin(), std::ranges::mismatch(path, binary.path).in1);
      return std::pair(std::ranges::count(shared, '/'), file_name_of(path) == name);
    };
    std::ranges::stable_sort(members, std::greater(), rank);
    if (members.size() > 1 && rank(members[0]) == rank(members[1]) &&
        !is_same_build(binaries()[members[0]].elf, binaries()[members[1]].elf)) {
      throw Error(format("cannot tell which {} {} needs", name, binary.member),
                  format("the wheel has both {} and {}", binaries()[members[0]].member,
                         binaries()[members[1]].member),
                  "link it with an $ORIGIN run path to the right one");
    }
    return members.front();
  }

  Link to_member(std::size_t index) {
    return {.source = LibrarySource::wheel,
            .target = index,
            .folders = {folder_of(binaries()[index].path)}};
  }

  std::optional<Link> from_provider(const std::string& name) const {
    std::vector<const Provider*> rows = providers_of(name, linked_);
    // What one version of a package ships, another may not.
    std::erase_if(rows, [&](const Provider* row) {
      return row->beside && options_.site_packages &&
             !is_file(*options_.site_packages / row->folders.front() / name);
    });
    if (rows.empty()) return std::nullopt;
    Link link{.source = LibrarySource::provided, .provider = rows.front()->name};
    for (const Provider* row : rows) {
      for (const std::string& folder : row->folders)
        extend(link.folders, {in_site_packages(folder)});
      std::vector<std::string> packages = row->packages;
      if (!row->comes_with_torch(requirements_)) std::erase(packages, "torch");
      extend(link.packages, packages);
    }
    return link;
  }

  std::optional<Link> from_site_packages(const std::string& name,
                                         const std::optional<FoundLibrary>& found,
                                         const Scope& scope) {
    if (!options_.site_packages) return std::nullopt;
    if (!site_) site_.emplace(*options_.site_packages);
    for (const std::string& folder : site_->folders_holding(name)) {
      // Packages such as mkl put theirs in the environment's own lib folder.
      const auto place = resolve_run_path(in_site_packages("RECORD"), "$ORIGIN/" + folder);
      if (!place) continue;
      std::error_code missing;
      const bool is_it =
          !found || scope.leads_to(*place) ||
          fs::equivalent(found->file, *options_.site_packages / folder / name, missing);
      if (!is_it) continue;
      const std::string& package = site_->owner(join_path(folder, name))->name;
      return Link{.source = LibrarySource::provided,
                  .folders = {*place},
                  .provider = package,
                  .packages = {package}};
    }
    return std::nullopt;
  }

  // One that lay in the environment when the wheel was linked is looked for in the same place.
  Link to_excluded(const Binary& binary, const std::optional<FoundLibrary>& found,
                   const Scope& scope) {
    Link link{.source = LibrarySource::excluded};
    if (!found) return link;
    const fs::path folder = found->path.parent_path();
    if (const auto place = place_of(folder)) {
      link.folders = {*place};
    } else if (std::ranges::count(scope.here.either(), folder) != 0 && !stays_in_reach(folder)) {
      extend(result_.warnings,
             {format("{} finds {} through the run path {}, which a repair removes: users need that "
                     "library on their loader's path",
                     file_name_of(binary.member), found->path.filename(), folder)});
    }
    return link;
  }

  Link bundle(const Binary& binary, const FoundLibrary& found) {
    const std::string libs = wheel_.name().distribution + options_.library_suffix;
    // No run path leads from .data/data into site-packages, so what is there gets its own copy.
    const bool in_site = is_in_site_packages(binary.path) || binary.path.starts_with("bin/");
    const std::string folder =
        in_site ? libs : format("{}.data/data/lib/{}", fs::path(wheel_.dist_info()).stem(), libs);
    const auto [known, is_new] = bundled_.try_emplace({folder, found.file}, binaries().size());
    if (is_new) {
      const FileSource source(found.file);
      Binary copy{.member = join_path(folder, found.file.filename().native()),
                  .elf = read_elf(source),
                  .found_at = found.path,
                  .file = found.file};
      copy.path = install_path(copy.member);
      copy.needs = PlatformNeeds::of(source, copy.elf);
      bundled_names_.emplace(found.path.filename(), found);
      binaries().push_back({std::move(copy), {}});
    }
    Link link = to_member(known->second);
    link.source = LibrarySource::bundled;
    return link;
  }

  const Wheel& wheel_;
  const std::vector<MemberScan>& scans_;
  const Policy& policy_;
  const RepairOptions& options_;
  LibrarySearch search_;
  LibraryPatterns exclude_;
  LibraryPatterns include_;
  std::set<std::string> declared_;
  std::vector<Requirement> requirements_;
  std::optional<PackageLibraries> site_;

  Resolution result_;
  std::set<std::string> linked_;
  std::map<std::string, std::size_t> by_path_;
  std::map<std::string, std::vector<std::size_t>> by_name_;
  std::map<std::pair<std::string, fs::path>, std::size_t> bundled_;
  std::map<std::string, FoundLibrary> bundled_names_;
  std::set<std::size_t> loaded_;
};

}  // namespace

Resolution resolve_libraries(const Wheel& wheel, Survey& survey, const Policy& policy,
                             const RepairOptions& options) {
  return Resolver(wheel, survey.scans, policy, options).run(std::move(survey.binaries));
}

std::set<std::string> declared_packages(const Wheel& wheel) {
  std::set<std::string> declared = {canonical_package_name(wheel.name().distribution)};
  for (const std::string& text : wheel.metadata().all("Requires-Dist")) {
    const auto requirement = Requirement::try_parse(text);
    if (requirement && !contains(requirement->marker, "extra")) declared.insert(requirement->name);
  }
  return declared;
}

}  // namespace kw
