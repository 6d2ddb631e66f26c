#include "repair/resolve.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "format/install_path.h"
#include "model/provider.h"
#include "repair/installed_packages.h"
#include "repair/library_search.h"

namespace kw {
namespace {

template <class T>
void extend(std::vector<T>& list, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
  }
}

// Copies of one library may differ in their run paths: CMake rewrites those on installing.
bool is_same_build(const ElfFile& a, const ElfFile& b) {
  const auto build_id = [](const ElfFile& elf) {
    const auto note = std::ranges::find(elf.notes, NT_GNU_BUILD_ID, &ElfNote::type);
    return note == elf.notes.end() ? ByteBuffer() : note->description;
  };
  const auto code_size = [](const ElfFile& elf) {
    const ElfSection* text = elf.find_section(".text");
    return text != nullptr ? text->header.sh_size : 0;
  };
  return build_id(a) == build_id(b) && code_size(a) == code_size(b);
}

bool is_driver(const Binary& member) {
  const auto rows = providers_of(member.elf.soname.value_or(file_name_of(member.member)));
  return !rows.empty() && rows.front()->matches_kernel;
}

// A run path, split by where its entries lead.
struct SearchPath {
  std::vector<std::string> installed;
  std::vector<fs::path> here;

  void append(const SearchPath& other) {
    extend(installed, other.installed);
    extend(here, other.here);
  }
};

// What the loader searches on behalf of one binary.
struct Scope {
  SearchPath rpath;  // its own DT_RPATH, and that of each binary that led to it
  SearchPath runpath;

  SearchPath both() const {
    SearchPath all = rpath;
    all.append(runpath);
    return all;
  }
};

class Resolver {
 public:
  Resolver(const Wheel& wheel, const Policy& policy, const RepairOptions& options)
      : wheel_(wheel),
        policy_(policy),
        options_(options),
        search_(options, policy.tag.libc, *policy.tag.cpu) {}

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
    return std::move(result_);
  }

 private:
  std::deque<LinkedBinary>& binaries() { return result_.binaries; }

  void add_member(Binary member) {
    const std::string name = file_name_of(member.path);
    const std::string soname = member.elf.soname.value_or(name);
    if (is_driver(member) && !matches_any(options_.include, soname)) {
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
    for (std::deque<std::pair<std::size_t, SearchPath>> queue = {{root, {}}}; !queue.empty();) {
      auto [index, inherited] = std::move(queue.front());
      queue.pop_front();
      if (!loaded_.insert(index).second) continue;
      LinkedBinary& binary = binaries()[index];

      const SearchPath own = search_path_of(binary);
      // glibc neither passes on a DT_RUNPATH, nor looks at any DT_RPATH beside one.
      const bool is_runpath = binary.elf.runpath && policy_.tag.libc == Libc::glibc;
      SearchPath passed_on = is_runpath ? SearchPath() : own;
      passed_on.append(inherited);
      const Scope scope = is_runpath ? Scope{.runpath = own} : Scope{.rpath = passed_on};

      for (const std::string& name : binary.elf.needed) {
        Link& link = binary.links.emplace_back(resolve(binary, name, scope));
        link.name = name;
        const std::vector<std::string> searched = scope.both().installed;
        link.reached = std::ranges::all_of(link.folders, [&](const std::string& folder) {
          return std::ranges::count(searched, folder) != 0;
        });
        if (link.source != LibrarySource::system) binary.needs.libraries.erase(name);
        if (link.target) queue.emplace_back(*link.target, passed_on);
      }
    }
  }

  SearchPath search_path_of(const Binary& binary) const {
    SearchPath path;
    for (const std::string& entry : binary.elf.run_path()) {
      extend(path.here, search_.expand(entry, binary.found_at.parent_path()));
      const auto folder = resolve_run_path(binary.path, entry);
      if (binary.entry && folder) path.installed.push_back(*folder);
    }
    return path;
  }

  Link resolve(const Binary& binary, const std::string& needed, const Scope& scope) {
    const std::string name = file_name_of(needed);
    if (const auto member = on_run_path(binary, needed, scope)) return to_member(*member);
    const bool included = matches_any(options_.include, name) && !is_c_library(name);
    const bool excluded = matches_any(options_.exclude, needed);
    if (policy_.allows_library(name) && (excluded || !included))
      return {.source = LibrarySource::system};
    if (is_libpython(name) && !included && !excluded) return {.source = LibrarySource::python};
    if (!excluded) {
      if (const auto member = elsewhere_in_wheel(binary, name, scope)) return to_member(*member);
    }
    if (excluded || !included) {
      if (auto link = from_provider(name)) return *link;
    }

    const auto found = search_.find(needed, scope.rpath.here, scope.runpath.here);
    const bool left_out = excluded || (found && matches_any(options_.exclude, found->file));
    if (left_out || !included) {
      if (auto link = from_site_packages(name, found, scope)) return *link;
    }
    if (left_out) return to_excluded(found);
    return found ? bundle(binary, *found) : Link();
  }

  std::optional<std::size_t> on_run_path(const Binary& binary, const std::string& needed,
                                         const Scope& scope) const {
    std::vector<std::string> candidates;
    if (const auto path = resolve_run_path(binary.path, needed)) candidates.push_back(*path);
    for (const auto& folder : scope.both().installed)
      candidates.push_back(join_path(folder, needed));
    for (const std::string& path : candidates) {
      if (const auto found = by_path_.find(path); found != by_path_.end()) return found->second;
    }
    return std::nullopt;
  }

  // A member that the run path fails to reach is still better than a second copy, unless the run
  // path leads to a different library of that name.
  std::optional<std::size_t> elsewhere_in_wheel(const Binary& binary, const std::string& name,
                                                const Scope& scope) {
    if (!by_name_.contains(name)) return std::nullopt;
    std::vector<std::size_t> members = by_name_.at(name);
    std::erase_if(members, [&](std::size_t i) {
      const std::string folder = folder_of(binaries()[i].path);
      return !binary.path.starts_with("bin/") && !run_path_to(binary.path, folder);
    });
    if (const auto linked_against = search_.find_in(scope.both().here, name)) {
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
      extend(link.packages, row->packages);
    }
    return link;
  }

  std::optional<Link> from_site_packages(const std::string& name,
                                         const std::optional<FoundLibrary>& found,
                                         const Scope& scope) {
    if (!options_.site_packages) return std::nullopt;
    if (!site_) site_.emplace(*options_.site_packages);
    const std::vector<std::string> searched = scope.both().installed;
    for (const std::string& folder : site_->folders_holding(name)) {
      std::error_code missing;
      const bool is_it =
          !found || std::ranges::count(searched, in_site_packages(folder)) != 0 ||
          fs::equivalent(found->file, *options_.site_packages / folder / name, missing);
      if (!is_it) continue;
      const std::string& package = site_->owner(join_path(folder, name))->name;
      return Link{.source = LibrarySource::provided,
                  .folders = {in_site_packages(folder)},
                  .provider = package,
                  .packages = {package}};
    }
    return std::nullopt;
  }

  // One that lay in a package when the wheel was linked is looked for in that package.
  static Link to_excluded(const std::optional<FoundLibrary>& found) {
    Link link{.source = LibrarySource::excluded};
    if (const auto folder =
            found ? path_below_site_packages(found->path.parent_path()) : std::nullopt) {
      link.folders = {in_site_packages(*folder)};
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
      binaries().push_back({std::move(copy), {}});
    }
    Link link = to_member(known->second);
    link.source = LibrarySource::bundled;
    return link;
  }

  const Wheel& wheel_;
  const Policy& policy_;
  const RepairOptions& options_;
  LibrarySearch search_;
  std::optional<PackageLibraries> site_;

  Resolution result_;
  std::set<std::string> linked_;
  std::map<std::string, std::size_t> by_path_;
  std::map<std::string, std::vector<std::size_t>> by_name_;
  std::map<std::pair<std::string, fs::path>, std::size_t> bundled_;
  std::set<std::size_t> loaded_;
};

}  // namespace

Resolution resolve_libraries(const Wheel& wheel, std::vector<Binary> members, const Policy& policy,
                             const RepairOptions& options) {
  return Resolver(wheel, policy, options).run(std::move(members));
}

}  // namespace kw
