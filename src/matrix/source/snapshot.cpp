#include "matrix/source/snapshot.h"

#include <unistd.h>

#include <utility>

#include "base/disk.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "matrix/source/git_twin.h"

namespace kw {
namespace {

constexpr int most_attempts = 3;
constexpr std::uint64_t suspicious_source_size = 2'000'000'000;
// More of git's objects than this are not copied from another disk for every run.
constexpr std::uint64_t most_copied_objects = 500'000'000;

// git never writes into an object's file, so a second name keeps it. Loose objects go first, as
// git removes them only once a pack has them. False if one went away meanwhile.
bool link_objects(const fs::path& from, const fs::path& to) {
  bool is_whole = true;
  for (const fs::path& group : list_folder(from)) {
    if (group.filename() == "info") continue;
    make_folders(to / group.filename());
    for (const fs::path& file : list_folder(group)) {
      const fs::path name = to / group.filename() / file.filename();
      std::error_code error;
      fs::create_hard_link(file, name, error);
      try {
        if (error && !is_folder(file)) copy_bytes_and_mode(file, name);
      } catch (const Error&) {
        if (fs::exists(file)) throw;
        is_whole = false;
      }
    }
  }
  return is_whole;
}

bool can_link(const fs::path& objects, const fs::path& to) {
  for (const fs::path& group : list_folder(objects)) {
    for (const fs::path& file : list_folder(group)) {
      const fs::path name = to / "trial";
      return link(file.c_str(), name.c_str()) == 0 && unlink(name.c_str()) == 0;
    }
  }
  return true;
}

// Returns what changed meanwhile.
std::optional<fs::path> fill(Snapshot& snapshot, const SourceTree& tree) {
  std::optional<fs::path> change;
  PackWriter pack(snapshot.folder);
  snapshot.digest = tree.pack(pack).hex();
  snapshot.root = tree.root();
  snapshot.project_folder = tree.project_folder();
  snapshot.entries = tree.size();
  snapshot.originals = tree.tops();
  std::size_t kept_folders = 0;
  for (const GitTwin& twin : twins_of(tree)) {
    std::vector<fs::path> objects = twin.object_folders();
    std::vector<std::pair<fs::path, fs::path>> kept;
    for (fs::path& folder : objects) {
      if (!can_link(folder, snapshot.folder) && DiskMeter().measure(folder) > most_copied_objects) {
        snapshot.originals.push_back(folder);
        continue;
      }
      const fs::path own = snapshot.folder / "objects" / std::to_string(kept_folders++);
      kept.emplace_back(std::exchange(folder, own), own);
    }
    if (twin.checkout != nullptr)
      snapshot.checkouts.push_back(twin.checkout->top().lexically_relative(tree.root()));
    twin.pack(pack, tree, objects);
    // After the twin, so that each of its refs has its objects.
    for (const auto& [from, to] : kept) {
      make_folders(to);
      if (!link_objects(from, to)) change = tree.root() / ".git";
    }
  }
  pack.finish();
  return change ? change : tree.first_change();
}

SourceTree list_source(const PlannedProject& planned, const std::vector<fs::path>& own_folders) {
  const Settings& settings = planned.config().settings();
  try {
    return SourceTree({.project = planned.project().folder,
                       .root = settings.source_root,
                       .is_sealed = planned.is_sdist(),
                       .own_folders = own_folders,
                       .exclude_globs = settings.source_exclude,
                       .overlay = settings.overlay});
  } catch (const Error& error) {
    if (!planned.is_sdist()) throw;
    // The unpacked folder will be gone.
    throw error.replacing(planned.project().folder, planned.origin());
  }
}

void add_local_trees(const Settings& settings, const std::vector<fs::path>& own_folders,
                     Snapshot& snapshot) {
  for (const auto& [name, folder] : settings.toolchains.fetch_content) {
    if (!is_folder(folder)) {
      throw Error::usage(format("fetch-content names {}, which is no folder", folder), {},
                         "in a config file, the path starts from that file's folder");
    }
    make_folders(snapshot.local_tree(name));
    PackWriter pack(snapshot.local_tree(name));
    const Digest digest =
        SourceTree({.project = folder, .root = folder, .own_folders = own_folders}).pack(pack);
    pack.finish();
    snapshot.digest =
        Sha256().field(snapshot.digest).field(name).field(digest.hex()).digest().hex();
  }
}

void warn_about(const SourceTree& tree) {
  for (const std::string& glob : tree.unmatched_globs()) {
    print_warning(format(
        "source-exclude \"{}\" matches nothing that would be staged; it starts from the project",
        glob));
  }
  if (tree.untracked_size() <= suspicious_source_size) return;
  print_warning(
      format("each run copies {} of untracked files from {}; source-exclude leaves folders out",
             format_size(tree.untracked_size()), tree.root()));
}

}  // namespace

Snapshot Snapshot::take(const PlannedProject& planned, const fs::path& folder,
                        std::vector<fs::path> own_folders) {
  const Settings& settings = planned.config().settings();
  own_folders.insert(own_folders.end(),
                     {folder, settings.out, settings.cache_folder(), settings.work_folder(),
                      settings.download_dir, settings.temp_dir, settings.toolchains.build_dir});
  for (int attempt = 1;; ++attempt) {
    Snapshot snapshot{.folder = folder, .origin = fs::canonical(planned.origin())};
    const SourceTree tree = list_source(planned, own_folders);
    if (attempt == 1) warn_about(tree);
    const std::optional<fs::path> change = fill(snapshot, tree);
    if (change && attempt < most_attempts) {
      remove_tree(folder / "objects");
      continue;
    }
    if (change && change->filename() == ".git") {
      throw Error("no snapshot of the source can be taken", format("{} keeps changing", *change),
                  "let git finish, and build again");
    }
    // A log that some program appends to must not keep the project from being built.
    if (change) {
      print_warning(
          format("{} keeps changing, and is built as it was found; source-exclude leaves it out",
                 *change));
    }
    add_local_trees(settings, own_folders, snapshot);
    return snapshot;
  }
}

void Snapshot::copy_to(const fs::path& to) const {
  unpack(folder, to);
  for (const fs::path& checkout : checkouts) settle_twin(absolute_path(to / checkout));
}

}  // namespace kw
