#include "compile/request/inputs.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "compile/request/source_scan.h"

namespace kw::cc {
namespace {

using InputKind = FileStatus::Kind;

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, std::max<std::size_t>(slash, 1));
}

// The empty folder is the working one.
std::string in_folder(const std::string& folder, std::string_view name) {
  std::string path = folder;
  if (!path.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

// The rest of `path` after `folder`, as compilers spell both; empty if it lies elsewhere.
std::string_view name_below(std::string_view path, std::string_view folder) {
  while (consume(path, "./")) continue;
  while (consume(folder, "./")) continue;
  while (folder.ends_with('/')) folder.remove_suffix(1);
  if (folder == ".") return path.starts_with('/') ? "" : path;
  if (!starts_with_folder(path, folder)) return {};
  return path.substr(std::min(path.find_first_not_of('/', folder.size()), path.size()));
}

class Deriver {
 public:
  Deriver(const Request& request, const Footprint& footprint, const FileClock& started,
          FileDigests& digests)
      : request_(request), footprint_(footprint), started_(started), digests_(digests) {}

  Derivation derive() {
    // A list that lacks even the source says nothing about the headers.
    std::error_code unreadable;
    if (footprint_.read.empty() ||
        !fs::equivalent(footprint_.read.front(), request_.source(), unreadable)) {
      throw Error("the compiler did not list its source among what it read");
    }
    if (footprint_.read_by_assembler && !footprint_.read_by_assembler->empty()) {
      refuse_hazard("the assembler's .incbin or .include");
    }
    const std::vector<Input> listed = listed_inputs(request_, footprint_);
    for (std::size_t at = 0; at < listed.size(); ++at) {
      read_source(footprint_.read[at], listed[at].listing);
    }
    for (const std::string& path : footprint_.read_by_stubs) {
      if (!recorded_.contains(request_.view.stable(path))) read_source(path, Input::Listing::none);
    }
    for (const Word& word : footprint_.host.words) {
      const bool tests = contains(word.text, "has_include") || contains(word.text, "HAS_INCLUDE");
      if (!word.has_path()) refuse_hazard(tests ? "__has_include" : scan_source(word.text).hazard);
    }
    note_implied_names();
    for (const auto& [header, includer] : names_) follow(header, includer);
    note_twins();
    for (const std::string& path : footprint_.probe.watched) watch(path);
    for (const std::string& path : footprint_.probe.listed) {
      record(Input::Kind::names, stable(in_folder(path, ".")), names_digest(path));
    }
    for (const std::string& name : footprint_.probe.programs) watch_program(name);
    return std::move(derivation_);
  }

 private:
  using Identity = std::pair<std::uint64_t, std::uint64_t>;

  // Where a header was looked for. If a folder on the way is missing, that is `name`.
  struct Place {
    const std::string* folder;
    std::string_view name;
    FileStatus status;
  };

  static void refuse_hazard(const std::string& hazard) {
    if (!hazard.empty()) throw Error(format("it uses {}", hazard));
  }

  const FileStatus& status_of(const std::string& path) {
    const auto [known, is_new] = statuses_.try_emplace(path);
    if (is_new) known->second = file_status(path);
    return known->second;
  }

  // uv links a package's files into each new environment, which moves their status-change time.
  bool was_only_linked(const std::string& path, const FileStatus& status) const {
    const auto& cell = request_.settings.cell;
    return cell && status.links > 1 && path.starts_with('/') && !is_within(path, cell->source) &&
           !is_within(path, cell->temp) && !started_.is_after(status.stamp.modified) &&
           !started_.is_after(file_status(folder_of(path)).stamp.modified);
  }

  // Call it after reading the file, so that no change can slip in between.
  void require_unchanged(const std::string& path) const {
    FileStatus status = file_status(path, false);
    bool changed = false;
    if (status.kind == InputKind::special) {
      changed = started_.is_after(status.stamp.modified);
      status = file_status(path);
    }
    changed = changed || status.kind != InputKind::file ||
              (started_.is_after(status.stamp.changed) && !was_only_linked(path, status));
    if (changed) throw Error("an input changed during the compile");
  }

  void record(Input::Kind kind, std::string stable_path, const Digest& digest = {}) {
    // Content says more than presence, so it is recorded even after that.
    auto& seen = kind == Input::Kind::content ? recorded_ : noted_;
    if (!seen.insert(stable_path).second) return;
    derivation_.inputs.push_back({.kind = kind, .path = std::move(stable_path), .digest = digest});
  }

  std::string stable(const std::string& path) const {
    std::string name = request_.view.stable(path);
    if (name == path && request_.view.local(name) != name) {
      throw Error("a real path looks like one of kernelwheel's stable names");
    }
    return name;
  }

  void read_source(const std::string& path, Input::Listing listing) {
    const FileStatus status = status_of(path);
    if (status.kind != InputKind::file) throw Error("an input is not a plain file");
    const std::string text = read_file(path);
    const Digest digest = digests_.of_content(path, status.stamp, text);
    require_unchanged(path);
    read_[{status.stamp.device, status.stamp.inode}] = digest;
    twins_.emplace(status.stamp.size, status.stamp.modified / 1'000'000'000);
    recorded_.insert(stable(path));
    derivation_.inputs.push_back({Input::Kind::content, listing, stable(path), digest});

    const SourceScan scan = scan_source(text);
    refuse_hazard(scan.hazard);
    if (scan.is_read_once) read_once_.insert(digest.hex());
    source_computes_includes_ |= scan.computes_includes && path == footprint_.read.front();
    for (const HeaderName& header : scan.headers) {
      names_.emplace(header, header.quoted ? folder_of(path) : "");
      if (path == footprint_.read.front()) refuse_precompiled(header.name, folder_of(path), ".gch");
    }
    if (scan.computes_includes && listing == Input::Listing::user && !is_in_toolkit(path)) {
      computing_folders_.insert(folder_of(path));
    }
  }

  bool is_in_toolkit(const std::string& path) const {
    return !footprint_.toolkit.empty() &&
           is_within(fs::canonical(path), fs::canonical(footprint_.toolkit / "include"));
  }

  // Names that no scan sees: those of -include, and any that a macro may have spelled.
  void note_implied_names() {
    for (const char* option : {"-include", "-imacros"}) {
      for (const std::string& name : footprint_.host.paths_of(option)) {
        refuse_precompiled(name, "", ".gch");
        refuse_precompiled(name, "", ".pch");
        // An absolute one is renamed in the key, and is among the files read.
        if (!name.starts_with('/')) names_.emplace(HeaderName{.name = name, .quoted = true}, "");
      }
    }
    const std::string source_folder = folder_of(footprint_.read.front());
    for (const auto* paths : {&footprint_.read, &footprint_.read_by_stubs}) {
      for (const std::string& path : *paths) {
        if (source_computes_includes_) watch_precompiled(path + ".gch");
        for (const std::string* folder : folders_for({.quoted = true}, nullptr)) {
          const std::string name(name_below(path, *folder));
          if (name.empty()) continue;
          if (source_computes_includes_) refuse_precompiled(name, source_folder, ".gch");
          names_.emplace(HeaderName{.name = name, .quoted = true}, *folder);
          for (const std::string& includer : computing_folders_) {
            names_.emplace(HeaderName{.name = name, .quoted = true}, includer);
          }
        }
      }
    }
  }

  std::vector<const std::string*> folders_for(const HeaderName& header,
                                              const std::string* includer) const {
    std::vector<const std::string*> folders;
    if (header.quoted) {
      if (includer != nullptr) folders.push_back(includer);
      for (const std::string& folder : footprint_.probe.quote_folders) folders.push_back(&folder);
    }
    for (const std::string& folder : footprint_.probe.folders) folders.push_back(&folder);
    return folders;
  }

  std::vector<Place> places_of(const HeaderName& header, const std::string& includer) {
    const std::string_view name = header.name;
    if (name.starts_with('/')) return {{&no_folder_, name, status_of(header.name)}};
    std::vector<Place> places;
    for (const std::string* folder : folders_for(header, &includer)) {
      for (std::size_t end = name.find('/');; end = name.find('/', end + 1)) {
        const FileStatus& status = status_of(in_folder(*folder, name.substr(0, end)));
        if (status.kind != InputKind::missing && end != std::string_view::npos) continue;
        places.push_back({folder, name.substr(0, end), status});
        break;
      }
    }
    return places;
  }

  // The folder is renamed, not the whole path: another cell adds the same name to its own folder.
  std::string stable(const Place& place) const {
    if (place.name.starts_with('/')) return stable(std::string(place.name));
    return in_folder(stable(*place.folder), place.name);
  }

  const Digest* digest_if_read(const Place& place) const {
    const auto found = read_.find({place.status.stamp.device, place.status.stamp.inode});
    return place.status.kind == InputKind::file && found != read_.end() ? &found->second : nullptr;
  }

  // Under #pragma once, gcc skips a copy of a file that it has read, and does not list it.
  bool may_be_twin(const Place& place) const {
    const FileStamp& stamp = place.status.stamp;
    if (place.status.kind != InputKind::file) return false;
    if (!twins_.contains({stamp.size, stamp.modified / 1'000'000'000})) return false;
    const Digest digest = digests_.of(in_folder(*place.folder, place.name), stamp);
    return std::ranges::any_of(read_, [&](const auto& file) { return file.second == digest; });
  }

  void follow(const HeaderName& header, const std::string& includer) {
    std::vector<Place> places = places_of(header, includer);
    // Up to the last file that was read, because #include_next goes on past the first.
    while (!header.tested && !places.empty() && digest_if_read(places.back()) == nullptr &&
           !may_be_twin(places.back())) {
      places.pop_back();
    }
    // Every cell would read this one cell's file.
    if (!places.empty() && request_.view.leaks_into(header.name)) {
      derivation_.binding = request_.view.binding();
    }
    for (const Place& place : places) {
      if (const Digest* digest = digest_if_read(place)) {
        record(Input::Kind::content, stable(place), *digest);
      } else if (place.status.kind == InputKind::missing) {
        record(Input::Kind::missing, stable(place));
      } else if (place.status.kind == InputKind::folder) {
        record(Input::Kind::folder, stable(place));
      } else {
        const std::string path = in_folder(*place.folder, place.name);
        if (may_be_twin(place)) record(Input::Kind::content, stable(place), digests_.of(path));
        if (header.tested) record(Input::Kind::file, stable(place));
        require_unchanged(path);
      }
    }
  }

  // The compiler takes one in place of the header, and then lists neither.
  void refuse_precompiled(const std::string& name, const std::string& includer,
                          const char* extension) {
    const HeaderName header{.name = name + extension, .quoted = true};
    for (const Place& place : places_of(header, includer)) {
      if (place.status.kind != InputKind::missing) refuse_hazard("a precompiled header");
      record(Input::Kind::missing, stable(place));
    }
  }

  void watch_precompiled(const std::string& path) {
    if (status_of(path).kind != InputKind::missing) refuse_hazard("a precompiled header");
    record(Input::Kind::missing, stable(path));
  }

  void note_twins() {
    std::map<std::string, std::string> first_with;
    std::vector<Input> twins;
    for (const Input& input : derivation_.inputs) {
      if (input.kind != Input::Kind::content || !read_once_.contains(input.digest.hex())) continue;
      const auto [first, is_new] = first_with.emplace(input.digest.hex(), input.path);
      // Whether those of a package have one date is chance, and would keep cells apart.
      if (is_new ||
          (request_.view.renames() && !is_projects(first->second) && !is_projects(input.path)))
        continue;
      twins.push_back({.kind = Input::Kind::twins,
                       .path = first->second + '\0' + input.path,
                       .digest = twins_digest(request_.view.local(first->second),
                                              request_.view.local(input.path))});
    }
    std::ranges::move(twins, std::back_inserter(derivation_.inputs));
  }

  void watch(const std::string& path) {
    const FileStatus& status = status_of(path);
    if (status.kind == InputKind::missing) {
      record(Input::Kind::missing, stable(path));
    } else if (status.kind == InputKind::folder) {
      record(Input::Kind::folder, stable(path));
    } else {
      record(Input::Kind::content, stable(path), digests_.of(path, status.stamp));
      require_unchanged(path);
    }
  }

  void watch_program(const std::string& name) {
    const auto path = find_real_program(name, request_.search_path());
    if (!path) throw Error(format("{} is not on PATH", name));
    derivation_.inputs.push_back({.kind = Input::Kind::program,
                                  .path = stable(name),
                                  .digest = program_digest(*path, request_.view, digests_)});
    require_unchanged(*path);
  }

  const Request& request_;
  const Footprint& footprint_;
  const FileClock& started_;
  FileDigests& digests_;
  const std::string no_folder_;

  Derivation derivation_;
  std::unordered_set<std::string> recorded_;
  std::unordered_set<std::string> noted_;
  std::unordered_map<std::string, FileStatus> statuses_;
  std::map<Identity, Digest> read_;
  // The size and the second of each file read.
  std::set<std::pair<std::uint64_t, std::int64_t>> twins_;
  // Each with the folder of the file that names it.
  std::set<std::pair<HeaderName, std::string>> names_;
  std::set<std::string> computing_folders_;
  bool source_computes_includes_ = false;
  // The digests of the files that may have a #pragma once.
  std::set<std::string> read_once_;
};

}  // namespace

Derivation derive_inputs(const Request& request, const Footprint& footprint,
                         const FileClock& started, FileDigests& digests) {
  return Deriver(request, footprint, started, digests).derive();
}

std::vector<Input> listed_inputs(const Request& request, const Footprint& footprint) {
  // -MMD leaves out system headers. Where that is in doubt, one too many is listed.
  std::vector<std::string> user_folders = split(request.variables.get("CPATH").value_or("."), ':');
  user_folders.insert(user_folders.end(), {".", folder_of(request.source())});
  for (const char* option : {"-I", "-iquote", "-include", "-imacros"}) {
    for (const std::string& path : footprint.host.paths_of(option)) {
      user_folders.push_back(is_file(path) ? folder_of(path) : path);
    }
  }
  std::erase(user_folders, "");
  std::vector<Input> inputs;
  for (const std::string& path : footprint.read) {
    const auto holds = [&](const std::string& folder) { return !name_below(path, folder).empty(); };
    const bool system = std::ranges::any_of(footprint.probe.folders, holds) &&
                        std::ranges::none_of(user_folders, holds);
    inputs.push_back({.listing = system ? Input::Listing::system : Input::Listing::user,
                      .path = request.view.stable(path)});
  }
  return inputs;
}

}  // namespace kw::cc
