#include "matrix/run/container/container_cells.h"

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
        consume(typed, "~/") ? fs::path(own_variable("HOME").value_or("/")) : project;
    mount.source = absolute_path(start / typed);
    mount.target = mount.target.empty() ? mount.source : absolute_path(mount.target);
    if (fs::exists(mount.source)) continue;
    throw Error::usage(format("container-mounts names {}, which does not exist", mount.source), {},
                       "a relative path starts from the project");
  }
}

}  // namespace

ContainerCells::ContainerCells(std::vector<Cell> cells, const fs::path& project)
    : cells_(std::move(cells)) {
  for (Cell& cell : cells_) {
    try {
      if (!cell.environment.empty()) {
        throw Error::usage("--env is an environment of this machine, not of a container", {},
                           "add --container none, or leave --env out");
      }
      require_base_image(cell);
      resolve_mounts(cell, project);
      if (!engines_.contains(engine_setting(cell)))
        engines_.emplace(engine_setting(cell), ContainerEngine::find(engine_setting(cell)));
    } catch (const Error& error) {
      throw error.within(format("{} cannot be built", cell.name()));
    }
  }
}

const ContainerEngine& ContainerCells::engine_of(const Cell& cell) const {
  return engines_.at(engine_setting(cell));
}

void ContainerCells::begin(const Run& run) {
  const fs::path lock = builder_lock(run.cache_dir);
  if (run.planned.config().settings().container.reset) {
    const FileLock alone = FileLock::acquire_telling(
        lock, [] { print(Stream::err, "waiting for the other runs that use the builder\n"); });
    reset(run);
  }
  if (!cells_.empty()) in_use_ = FileLock::acquire(lock, FileLock::Kind::shared);
}

void ContainerCells::reset(const Run& run) const {
  const ContainerFolders folders(run);
  for (const auto& [setting, engine] : engines_) {
    Container::sweep(engine, folders.sessions);
    remove_builders(engine);
  }
  remove_tree(folders.builder);
  // Downloads are checked against their hashes, and are too large to throw away on suspicion.
  remove_tree(folders.work);
  print(Stream::err, engines_.empty()
                         ? "the cached layers are removed; no engine's are, as no cell uses one\n"
                         : "the builder is reset\n");
}

ContainerImage ContainerCells::image_for(const Run& run, const Cell& cell, const Log& log) {
  const ContainerEngine& engine = engine_of(cell);
  const std::string key = engine.name() + describe_builder(cell);
  const std::lock_guard lock(mutex_);
  if (!images_.contains(key)) {
    const ContainerFolders folders(run);
    try {
      images_[key] = prepare_builder(
          {engine, cell, folders.builder, folders.sessions, cell.settings.container.reset, log,
           [&](const std::string& line) { run.progress.say(cell.name(), line); }});
    } catch (const Error& error) {
      images_[key] = error.within("its image cannot be made");
    }
  }
  if (const Error* error = std::get_if<Error>(&images_[key])) throw Error(*error);
  return std::get<ContainerImage>(images_[key]);
}

CellResult ContainerCells::build(const Run& run, const Cell& cell) {
  const Stopwatch stopwatch;
  const fs::path folder = cell.settings.out / cell.name();
  const fs::path stem = ContainerFolders(run).project_work / cell.name();
  CellResult result{.cell = cell.name()};
  std::optional<FileLock> lock;
  std::optional<Log> log;
  try {
    lock = FileLock::acquire_telling(stem.native() + ".lock", [&] {
      run.progress.begin_step(cell.name(), "waiting for another run");
    });
    log.emplace(stem.native() + ".log");
    run.progress.begin_step(cell.name(), "image");
    result = run_container_job(run, cell, engine_of(cell), image_for(run, cell, *log), *log);
  } catch (const Error& error) {
    result.error = error.within(cell.name() + " failed");
  } catch (const std::exception& error) {
    result.error = Error(cell.name() + " failed", error.what());
  }
  std::error_code ignored;
  // Only if it is empty, having been made just to be mounted.
  if (result.status == CellResult::Status::skipped) fs::remove(folder, ignored);
  if (result.status == CellResult::Status::failed && result.record.inputs.empty() && log) {
    // No build began inside, so the engine's output is all the log that there is.
    fs::create_directories(folder, ignored);
    fs::copy_file(log->path(), folder / log_name, fs::copy_options::overwrite_existing, ignored);
  }
  result.folder = folder;
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace kw
