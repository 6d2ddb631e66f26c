#include "matrix/disk_use.h"

#include <numeric>

#include "backend/build_folder.h"
#include "base/disk.h"
#include "base/text.h"
#include "compile/cache/store.h"
#include "compile/request/settings.h"
#include "container/layer_store.h"
#include "matrix/cell/fetch_content.h"
#include "matrix/work_folder.h"
#include "toolchain/provide/toolchain_store.h"
#include "toolchain/python/downloads.h"

namespace kw {
namespace {

Error in_use() {
  return Error("a build may be using it");
}

std::function<void()> under_lock(const fs::path& lock, const std::function<void()>& remove) {
  return [=] {
    const auto held = FileLock::try_acquire(lock);
    if (!held) throw in_use();
    remove();
  };
}

class DiskSurvey {
 public:
  explicit DiskSurvey(fs::path cache_dir) : cache_dir_(std::move(cache_dir)) {}

  // Environments are hard links into the downloads, so those come first.
  DiskUse run(const Host& host) && {
    add_downloads(host);
    add_toolchains();
    add_layers();
    add_work_folders();
    add_backend_folders();
    add_compiles();
    return std::move(use_);
  }

 private:
  std::uint64_t count(DiskKind kind, const std::vector<fs::path>& paths) {
    std::uint64_t size = 0;
    for (const fs::path& path : paths) size += meter_.measure(path);
    use_.sizes.at(static_cast<std::size_t>(kind)) += size;
    return size;
  }

  // The first of its paths tells when it was used.
  DiskPiece& add(DiskKind kind, std::string name, const std::vector<fs::path>& paths,
                 std::function<void()> remove) {
    use_.pieces.push_back({kind, std::move(name), count(kind, paths), last_use(paths.front()),
                           false, std::move(remove)});
    return use_.pieces.back();
  }

  void add_downloads(const Host& host) {
    const fs::path lock = runs_lock(cache_dir_);
    for (const Download& download : list_downloads(cache_dir_)) {
      std::vector<fs::path> paths = download.folders;
      paths.insert(paths.begin(), download.entry);
      add(DiskKind::downloads, format("{} in {}", download.package, download.uv_cache), paths,
          under_lock(lock, [=] { remove_download(download, host); }))
          .is_orphan = download.folders.empty();
    }
    for (const fs::path& tree : list_folder(fetched_folder(cache_dir_))) {
      if (is_folder(tree))
        add(DiskKind::downloads, tree, {tree}, under_lock(lock, [=] { remove_whole(tree); }));
    }
    for (const fs::path& root : work_roots(cache_dir_)) {
      const fs::path folder = root / "containers/downloads";
      if (!is_folder(folder) || !is_folder(root / "containers/sessions")) continue;
      add(DiskKind::downloads, folder, {folder}, under_lock(lock, [=] { remove_tree(folder); }))
          .last_use = last_use(root / "containers/sessions");
    }
  }

  void add_toolchains() {
    for (const fs::path& part : stored_toolchains(cache_dir_)) {
      add(DiskKind::toolchains, part, {part},
          under_lock(runs_lock(cache_dir_), [=] { remove_toolchain(part); }));
    }
    count(DiskKind::toolchains, {cache_dir_ / "toolchains"});
  }

  void add_layers() {
    const fs::path builder = cache_dir_ / "builder";
    const fs::path lock = builder_lock(cache_dir_);
    for (const fs::path& image : stored_images(builder)) {
      add(DiskKind::layers, image, {image},
          under_lock(lock, [=] { remove_stored_image(builder, image); }));
    }
    for (const fs::path& program : list_folder(builder)) {
      if (!program.filename().native().starts_with("uv-")) continue;
      add(DiskKind::layers, program, {program}, under_lock(lock, [=] { remove_tree(program); }));
    }
    count(DiskKind::layers, {builder});
  }

  void add_work_folders() {
    const std::vector<fs::path> roots = work_roots(cache_dir_);
    for (const fs::path& root : roots) {
      for (const fs::path& folder : project_work_folders(root, root == roots.front())) {
        const fs::path project = project_of(folder);
        add(DiskKind::work_folders,
            project.empty() ? folder.native() : format("{}, of {}", folder, project),
            {folder, container_work_folder(folder)},
            [=] {
              if (!remove_work_folder(folder)) throw in_use();
            })
            .is_orphan = has_vanished_project(folder);
      }
    }
    count(DiskKind::work_folders, {roots.front()});
  }

  void add_backend_folders() {
    for (const fs::path& folder : default_build_folders(cache_dir_)) {
      add(DiskKind::work_folders, folder, {folder}, [=] {
        if (!remove_build_folder(folder)) throw in_use();
      }).is_orphan = is_orphaned_build_folder(folder);
    }
    count(DiskKind::work_folders, {cache_dir_ / "backend"});
  }

  void add_compiles() {
    const fs::path store = cc::store_folder(cache_dir_);
    for (const fs::path& entry : cc::entry_files(store))
      add(DiskKind::compiles, entry, {entry}, [=] { remove_tree(entry); });
    count(DiskKind::compiles, {store});
  }

  fs::path cache_dir_;
  DiskMeter meter_;
  DiskUse use_;
};

}  // namespace

std::uint64_t DiskUse::total() const {
  return std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0});
}

DiskUse measure_disk_use(const fs::path& cache_dir, const Host& host) {
  return DiskSurvey(cache_dir).run(host);
}

}  // namespace kw
