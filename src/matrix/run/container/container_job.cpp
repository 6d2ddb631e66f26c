#include "matrix/run/container/container_job.h"

#include <algorithm>
#include <future>

#include "base/links.h"
#include "base/program.h"
#include "base/text.h"
#include "compile/request/settings.h"
#include "container/container_uv.h"
#include "container/container_variables.h"
#include "matrix/cell/cell_variables.h"
#include "matrix/run/container/container_config.h"
#include "matrix/run/job_files.h"
#include "matrix/work_folder.h"

namespace kw {
namespace {

// Those that kernelwheel reads although no key stands for them.
constexpr const char* own_variables[] = {"CMAKE_ARGS",
                                         "NVCC_THREADS",
                                         "SOURCE_DATE_EPOCH",
                                         "SLURM_JOB_ID",
                                         "KERNELWHEEL_CACHE_TEAM",
                                         "KERNELWHEEL_CACHE_TEAM_PASSWORD",
                                         "KERNELWHEEL_CACHE_TEAM_READ_ONLY",
                                         "KERNELWHEEL_CACHE_TEAM_TIMEOUT",
                                         cc::verify_variable,
                                         cc::keep_bindings_variable};

// A container would not see where a link leads.
fs::path real(const fs::path& path) {
  return path.empty() ? path : fs::weakly_canonical(path);
}

bool has_reachable_folder(const cc::TeamSettings& team) {
  try {
    return !team.folder.empty() && cc::open_team_cache(team);
  } catch (const Error&) {
    return false;
  }
}

class Relay : public ProgressListener {
 public:
  explicit Relay(Progress& progress) : progress_(progress) {}

  void began_step(const std::string& cell, const std::string& step,
                  const fs::path& tally) override {
    progress_.begin_step(cell, step, tally);
  }
  void said(const std::string& cell, const std::string& line) override {
    progress_.say(cell, line);
  }
  void ended(const CellResult& ending) override { result = ending; }

  std::optional<CellResult> result;

 private:
  Progress& progress_;
};

class ContainerJob {
 public:
  ContainerJob(const Run& run, const Cell& cell, const ContainerEngine& engine,
               const ContainerImage& image, const Log& log)
      : run_(run),
        cell_(cell),
        log_(log),
        folders_(run),
        container_(engine, folders_.sessions),
        request_{.image = image, .options = cell.settings.container.options} {}

  CellResult run() {
    prepare_work_folder();
    mount_programs();
    mount_folders();
    set_variables();
    write_order();
    return follow();
  }

 private:
  void prepare_work_folder() const {
    // An environment, or a build folder, made in another image is of no use in this one.
    const fs::path work = folders_.project_work / cell_.name();
    if (const auto before = try_read_file(work / "image"); before != request_.image.digest) {
      if (before) run_.progress.say(cell_.name(), "its image changed");
      remove_tree(work);
      write_file(work / "image", request_.image.digest);
    }
    // So that all cells of the run count their compiles together.
    make_folders(run_.work_dir / "slots");
    make_link(run_.work_dir / "slots", folders_.project_work / "slots");
    // This run has already asked git whether the checkout can be trusted.
    write_file(folders_.work / "home/.gitconfig", "[safe]\n\tdirectory = *\n");
  }

  void mount_programs() {
    Variables variables = configured_variables(cell_.settings);
    for (const auto& [name, value] : mirror_variables(cell_)) variables.set(name, value);
    const fs::path uv = uv_for_container(request_.image.cpu, folders_.builder, variables, log_);
    for (const auto& [name, program] : {std::pair("kernelwheel", own_executable()), {"uv", uv}}) {
      // Else the engine makes the file, as root.
      write_file(container_.folder() / "bin" / name, "");
      request_.mounts.push_back({program, fs::path(session_inside) / "bin" / name});
    }
  }

  void mount_folders() {
    const Settings& settings = cell_.settings;
    std::vector<Mount>& mounts = request_.mounts;
    mounts.insert(mounts.end(), settings.container.mounts.begin(), settings.container.mounts.end());
    mounts.push_back({run_.source.folder, run_.source.folder});
    for (const fs::path& original : run_.source.originals) {
      if (!run_.planned.is_sdist() && fs::exists(original)) mounts.push_back({original, original});
    }
    const fs::path record = real(settings.toolchains.from_record);
    if (fs::exists(record)) mounts.push_back({record, record});

    if (const auto team = cc::team_settings(); team && has_reachable_folder(*team))
      mounts.push_back({team->folder, team->folder, !team->read_only});
    for (const fs::path& folder :
         {real(run_.cache_dir), run_.work_dir.parent_path(), real(settings.out) / cell_.name(),
          real(downloads()), real(settings.toolchains.build_dir)}) {
      if (folder.empty()) continue;
      make_folders(folder);
      mounts.push_back({folder, folder, true});
    }
    // A folder of its own, so as not to show the container all else that lies there.
    if (!settings.temp_dir.empty()) {
      const fs::path& temp = temp_.emplace(real(settings.temp_dir)).path();
      mounts.push_back({temp, temp, true});
    }
  }

  fs::path downloads() const {
    // uv's cache also holds wheels that it built, which suit only the system that they were built
    // on.
    return cell_.settings.download_dir.empty() ? folders_.downloads
                                               : cell_.settings.download_dir / "containers";
  }

  void set_variables() {
    Variables& variables = request_.variables;
    variables.set("HOME", folders_.work / "home");
    // The image may have no name for this user, and getpass.getuser() then needs one here.
    variables.set("USER", "builder");
    for (const char* name : own_variables) {
      if (const auto value = own_variable(name)) variables.set(name, *value);
    }
    pass_variables(cell_, container_, request_);
    variables.set("KERNELWHEEL_CONTAINER_IMAGE", request_.image.digest);
    variables.set("KERNELWHEEL_CONTAINER_CPU", cpu_arch_name(request_.image.cpu));
    warn_of_variables_left_out();
  }

  void warn_of_variables_left_out() const {
    for (const auto& [name, value] : Variables::inherited()) {
      // A container has its own paths.
      if (name.ends_with("PATH") || name.ends_with("HOME") || request_.variables.get(name) ||
          std::ranges::count(request_.image.variables, name) > 0)
        continue;
      for (const auto& [key, text] : cell_.settings.environment) {
        if (!matches_glob(format("*${}[!A-Za-z0-9_]*", name), replace_all(text, "${", "$") + " "))
          continue;
        run_.progress.say(cell_.name(),
                          format("warning: {} uses ${}, which is empty in the container unless "
                                 "container-variables names it",
                                 key, name));
      }
    }
  }

  void write_order() {
    std::vector<Value> values = run_.planned.config().values_for(cell_.name());
    const auto set = [&](const char* key, const fs::path& folder) {
      if (!folder.empty()) values.push_back({.text = real(folder), .key = key});
    };
    set("out", cell_.settings.out);
    set("cache-dir", run_.cache_dir);
    set("work-dir", folders_.work);
    set("download-dir", downloads());
    if (temp_) set("temp-dir", temp_->path());
    set("overlay", cell_.settings.overlay.folder);
    set("build-dir", cell_.settings.toolchains.build_dir);
    set("from-record", cell_.settings.toolchains.from_record);

    write_job_order(container_.folder() / "job", {{cell_.name()}, run_.jobs, run_.source.folder});
    request_.argv = {"kernelwheel",
                     "build",
                     run_.source.origin,
                     "--config",
                     container_.hand_over("kernelwheel.toml", container_config(cell_, values)),
                     format("--container-job={}/job", session_inside)};
    if (run_.force) request_.argv.emplace_back("--force");
  }

  CellResult follow() {
    JobEventReader events(container_.folder() / "job");
    Relay relay(run_.progress);
    std::size_t lines_seen = split_lines(read_file(log_.path())).size();
    const auto catch_up = [&] {
      events.replay(relay);
      // These are printed before any cell begins, and so are no events.
      const std::vector<std::string> lines = split(read_file(log_.path()), '\n');
      for (; lines_seen + 1 < lines.size(); ++lines_seen) {
        const std::string& line = lines[lines_seen];
        if (line.starts_with("providing ") || line.starts_with("waiting for "))
          run_.progress.say(cell_.name(), line);
      }
    };
    auto ending = std::async(std::launch::async, [&] { return container_.run(request_, log_); });
    while (ending.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) catch_up();
    const ProcessResult process = ending.get();
    catch_up();
    if (relay.result) return *relay.result;
    if (const auto& refusal = events.refusal()) return refused(*refusal);
    throw Error(format("its container ended with {}", process.exit_code), last_words(process.out),
                process.exit_code == 137 ? "it was killed, perhaps for its use of memory" : "");
  }

  CellResult refused(const Error& refusal) const {
    const std::string message = refusal.what();
    if (cell_.settings.skip_missing_python && message == "there is no cell to build") {
      return {.cell = cell_.name(),
              .status = CellResult::Status::skipped,
              .error = Error(format("its image has no Python {}", cell_.python))};
    }
    const std::string more = "container-packages and container-mounts add to the image";
    throw Error("in its container",
                message.starts_with(cell_.name()) ? refusal.cause() : refusal.summary(),
                refusal.hint().empty() ? more : format("{}; {}", refusal.hint(), more));
  }

  const Run& run_;
  const Cell& cell_;
  const Log& log_;
  const ContainerFolders folders_;
  std::optional<TempDir> temp_;
  Container container_;
  ContainerRun request_;
};

}  // namespace

ContainerFolders::ContainerFolders(const Run& run)
    : builder(run.cache_dir / "builder"),
      sessions(run.work_dir.parent_path() / "containers/sessions"),
      work(container_work_folder(run.work_dir).parent_path()),
      project_work(container_work_folder(run.work_dir)),
      downloads(run.work_dir.parent_path() / "containers/downloads") {}

CellResult run_container_job(const Run& run, const Cell& cell, const ContainerEngine& engine,
                             const ContainerImage& image, const Log& log) {
  return ContainerJob(run, cell, engine, image, log).run();
}

}  // namespace kw
