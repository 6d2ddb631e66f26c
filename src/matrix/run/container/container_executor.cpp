// Builds cells in containers: finds their engines, and makes the images that they share.
#include <map>
#include <mutex>
#include <variant>

#include "base/terminal.h"
#include "base/text.h"
#include "container/builder_image.h"
#include "container/container.h"
#include "matrix/run/container/container_job.h"
#include "matrix/work_folder.h"

namespace kw {
namespace {

std::string engine_setting(const Cell& cell) {
  return cell.settings.container.engine.value_or("auto");
}

void resolve_mounts(Cell& cell, const fs::path& project) {
  for (Mount& mount : cell.settings.container.mounts) {
    std::string_view typed = mount.source.native();
    const fs::path start =
        consume(typed, "~/") ? fs::path(cell.settings.host->get("HOME").value_or("/")) : project;
    mount.source = absolute_path(start / typed);
    mount.target = mount.target.empty() ? mount.source : absolute_path(mount.target);
    if (fs::exists(mount.source)) continue;
    throw Error::usage(format("container-mounts names {}, which does not exist", mount.source), {},
                       "a relative path starts from the project");
  }
}

class ContainerExecutor final : public Executor {
 public:
  ContainerExecutor(const Run& run, std::vector<Cell> cells)
      : run_(run), folders_(run), cells_(std::move(cells)) {
    for (Cell& cell : cells_) {
      try {
        if (!cell.environment.empty()) {
          throw Error::usage("--env is an environment of this machine, not of a container", {},
                             "add --container none, or leave --env out");
        }
        require_base_image(cell);
        resolve_mounts(cell, run.order.mounts_base);
        if (!engines_.contains(engine_setting(cell)))
          engines_.emplace(engine_setting(cell), ContainerEngine::find(engine_setting(cell)));
      } catch (const Error& error) {
        throw error.within(format("{} cannot be built", cell.name())).as(Error::Kind::of_cell);
      }
    }
    const fs::path lock = builder_lock(run.cache_dir());
    if (run.order.settings().container.reset && run.is_first_round) {
      const FileLock alone = FileLock::acquire_telling(
          lock, [] { print(Stream::err, "waiting for the other runs that use the builder\n"); });
      reset();
    }
    if (!cells_.empty()) in_use_ = FileLock::acquire(lock, FileLock::Kind::shared);
  }

  std::size_t task_count() const override { return cells_.size(); }

  void build(std::size_t task, Progress& progress) override {
    const Stopwatch stopwatch;
    const Cell& cell = cells_[task];
    const fs::path stem = folders_.project_work / cell.name();
    std::vector<CellResult> results = {{.cell = cell.name()}};
    std::optional<FileLock> lock;
    std::optional<Log> log;
    try {
      lock = FileLock::acquire_telling(stem.native() + ".lock", [&] {
        progress.begin_step(cell.name(), "waiting for another run");
      });
      log.emplace(stem.native() + ".log", run_.order.host());
      progress.begin_step(cell.name(), "image");
      results = run_container_job(
          {run_, cell, engine_of(cell), image_for(cell, *log, progress), *log, progress});
    } catch (const Error& error) {
      results[0].error = failure_of(cell.name(), error);
    } catch (const std::exception& error) {
      results[0].error = failure_of(cell.name(), Error(error.what()));
    }
    for (CellResult& result : results) {
      const fs::path folder = cell.settings.out / result.cell;
      std::error_code ignored;
      // Only if it is empty, having been made just to be mounted.
      if (result.status == CellResult::Status::skipped) fs::remove(folder, ignored);
      if (result.status == CellResult::Status::failed && result.record.inputs.empty() && log) {
        // No build began inside, so the engine's output is all the log that there is.
        fs::create_directories(folder, ignored);
        fs::copy_file(log->path(), folder / log_name, fs::copy_options::overwrite_existing,
                      ignored);
      }
      result.seconds = stopwatch.seconds();
      progress.end_cell(result);
    }
  }

 private:
  const ContainerEngine& engine_of(const Cell& cell) const {
    return engines_.at(engine_setting(cell));
  }

  void reset() const {
    for (const auto& [setting, engine] : engines_) {
      Container::sweep(engine, folders_.sessions);
      remove_builders(engine);
    }
    remove_tree(folders_.builder);
    // Downloads are checked against their hashes, and are too large to throw away on suspicion.
    remove_tree(folders_.work);
    print(Stream::err, engines_.empty()
                           ? "the cached layers are removed; no engine's are, as no cell uses one\n"
                           : "the builder is reset\n");
  }

  ContainerImage image_for(const Cell& cell, const Log& log, Progress& progress) {
    const ContainerEngine& engine = engine_of(cell);
    const std::string key = engine.name() + describe_builder(cell);
    const std::lock_guard lock(mutex_);
    if (!images_.contains(key)) {
      try {
        images_[key] =
            prepare_builder({engine, cell, folders_.builder, folders_.sessions,
                             cell.settings.container.reset && run_.is_first_round, log,
                             [&](const std::string& line) { progress.say(cell.name(), line); }});
      } catch (const Error& error) {
        images_[key] = error.within("its image cannot be made");
      }
    }
    if (const Error* error = std::get_if<Error>(&images_[key])) throw Error(*error);
    return std::get<ContainerImage>(images_[key]);
  }

  const Run& run_;
  const ContainerFolders folders_;
  std::vector<Cell> cells_;
  // By what the setting says.
  std::map<std::string, ContainerEngine> engines_;
  // Keeps other runs from resetting the builder.
  std::optional<FileLock> in_use_;
  std::mutex mutex_;
  std::map<std::string, std::variant<ContainerImage, Error>> images_;
};

}  // namespace

std::unique_ptr<Executor> container_executor(const Run& run, const std::vector<Cell>& cells) {
  return std::make_unique<ContainerExecutor>(run, cells);
}

}  // namespace kw
