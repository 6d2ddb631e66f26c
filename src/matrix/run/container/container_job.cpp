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
#include "matrix/run/job_files.h"
#include "matrix/work_folder.h"

namespace kw {
namespace {

// Those that kernelwheel reads although no key stands for them.
constexpr const char* own_variables =
    "CMAKE_ARGS NVCC_THREADS SOURCE_DATE_EPOCH SLURM_JOB_ID KERNELWHEEL_CACHE_TEAM "
    "KERNELWHEEL_CACHE_TEAM_PASSWORD KERNELWHEEL_CACHE_TEAM_READ_ONLY "
    "KERNELWHEEL_CACHE_TEAM_TIMEOUT KERNELWHEEL_CACHE_VERIFY KERNELWHEEL_KEEP_BINDINGS "
    "KERNELWHEEL_KEEP_PATHS KERNELWHEEL_ALWAYS_WITNESS KERNELWHEEL_CACHE_TEAM_TOKEN";
// Only where the team's cache is in S3.
constexpr const char* s3_variables =
    "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_REGION AWS_DEFAULT_REGION "
    "AWS_ENDPOINT_URL AWS_ENDPOINT_URL_S3";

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

class ContainerJob {
 public:
  explicit ContainerJob(const ContainerTask& task)
      : run_(task.run),
        cell_(task.cell),
        log_(task.log),
        progress_(task.progress),
        folders_(run_),
        container_(task.engine, folders_.sessions),
        request_{.image = task.image, .options = cell_.settings.container.options} {}

  std::vector<CellResult> run() {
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
      if (before) progress_.say(cell_.name(), "its image changed");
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
    Host host = configured_host(cell_);
    for (const auto& [name, value] : mirror_variables(cell_)) host.set(name, value);
    const fs::path uv = uv_for_container(request_.image.cpu, folders_.builder, host, log_);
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
    mounts.push_back({run_.order.source.folder, run_.order.source.folder});
    for (const fs::path& original : run_.order.source.originals) {
      if (!is_file(run_.order.source.origin) && fs::exists(original))
        mounts.push_back({original, original});
    }
    for (const fs::path& given :
         {settings.toolchains.from_record, settings.cluster.compile_times}) {
      if (fs::exists(given)) mounts.push_back({real(given), real(given)});
    }

    if (cell_.shared) {
      const fs::path folder = real(settings.out) / cell_.shared->cell;
      mounts.push_back({folder, folder});
    }

    if (const auto team = cc::team_settings(run_.order.host()); team && has_reachable_folder(*team))
      mounts.push_back({team->folder, team->folder, !team->read_only});
    for (const fs::path& folder :
         {real(run_.cache_dir()), run_.work_dir.parent_path(), real(settings.out) / cell_.name(),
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
    const auto team = cc::team_settings(run_.order.host());
    const bool has_s3 = team && team->kind == cc::TeamSettings::Kind::s3;
    for (const std::string& name :
         split_list(format("{} {}", own_variables, has_s3 ? s3_variables : ""))) {
      if (const auto value = run_.order.host().get(name)) variables.set(name, *value);
    }
    pass_variables(cell_, container_, request_);
    variables.set("KERNELWHEEL_CONTAINER_IMAGE", request_.image.digest);
    variables.set("KERNELWHEEL_CONTAINER_CPU", cpu_arch_name(request_.image.cpu));
  }

  void write_order() {
    std::vector<Value> values = {{.text = std::to_string(run_.jobs()), .key = "jobs"}};
    const auto set = [&](const char* key, const fs::path& folder) {
      if (!folder.empty()) values.push_back({.text = real(folder), .key = key});
    };
    set("out", cell_.settings.out);
    set("cache-dir", run_.cache_dir());
    set("work-dir", folders_.work);
    set("download-dir", downloads());
    if (temp_) set("temp-dir", temp_->path());
    set("overlay", cell_.settings.overlay.folder);
    set("build-dir", cell_.settings.toolchains.build_dir);
    set("from-record", cell_.settings.toolchains.from_record);
    set("compile-times", cell_.settings.cluster.compile_times);
    values.push_back({.text = "none", .key = "container"});

    Order order = run_.order;
    order.cells = {cell_};
    order.changed(values, {"container", "reset-builder"}).add_to(request_.variables);
    write_job_cells(container_.folder() / "job", {cell_.name()});
    request_.argv = {"kernelwheel", "build", format("--container-job={}/job", session_inside)};
  }

  std::vector<CellResult> follow() {
    JobEventReader events(container_.folder() / "job");
    std::vector<CellResult> results;
    std::size_t lines_seen = split_lines(read_file(log_.path())).size();
    const auto catch_up = [&] {
      std::ranges::move(events.replay(progress_), std::back_inserter(results));
      // These are printed before any cell begins, and so are no events.
      const std::vector<std::string> lines = split(read_file(log_.path()), '\n');
      for (; lines_seen + 1 < lines.size(); ++lines_seen) {
        const std::string& line = lines[lines_seen];
        if (line.starts_with("providing ") || line.starts_with("waiting for "))
          progress_.say(cell_.name(), line);
      }
    };
    auto ending = std::async(std::launch::async, [&] { return container_.run(request_, log_); });
    while (ending.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) catch_up();
    const ProcessResult process = ending.get();
    catch_up();
    if (!results.empty()) return results;
    if (const auto& refusal = events.refusal()) throw refused(*refusal);
    throw Error(format("its container ended with {}", process.exit_code), last_words(process.out),
                process.exit_code == 137 ? "it was killed, perhaps for its use of memory" : "");
  }

  static Error refused(const Error& refusal) {
    const std::string more = "container-packages and container-mounts add to the image";
    return Error("in its container",
                 refusal.kind() == Error::Kind::of_cell ? refusal.cause() : refusal.summary(),
                 refusal.hint().empty() ? more : format("{}; {}", refusal.hint(), more));
  }

  const Run& run_;
  const Cell& cell_;
  const Log& log_;
  Progress& progress_;
  const ContainerFolders folders_;
  std::optional<TempDir> temp_;
  Container container_;
  ContainerRun request_;
};

}  // namespace

ContainerFolders::ContainerFolders(const Run& run)
    : builder(run.cache_dir() / "builder"),
      sessions(run.work_dir.parent_path() / "containers/sessions"),
      work(container_work_folder(run.work_dir).parent_path()),
      project_work(container_work_folder(run.work_dir)),
      downloads(run.work_dir.parent_path() / "containers/downloads") {}

std::vector<CellResult> run_container_job(const ContainerTask& task) {
  return ContainerJob(task).run();
}

}  // namespace kw
