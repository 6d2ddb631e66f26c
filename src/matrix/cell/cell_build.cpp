#include "matrix/cell/cell_build.h"

#include <algorithm>
#include <ctime>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/disk.h"
#include "base/json.h"
#include "base/program.h"
#include "base/scratch.h"
#include "base/secrets.h"
#include "base/text.h"
#include "compile/remarks.h"
#include "matrix/cell/backend.h"
#include "matrix/cell/cell_output.h"
#include "matrix/cell/cell_toolchain.h"
#include "matrix/cell/cell_variables.h"
#include "matrix/cell/cell_wheel.h"
#include "matrix/cell/compile_shard.h"
#include "matrix/cell/fetch_content.h"
#include "matrix/cell/first_error.h"
#include "matrix/cell/kept_build_folder.h"
#include "matrix/cell/own_backend.h"
#include "matrix/cell/wheel_test.h"
#include "matrix/record/inputs.h"
#include "matrix/report/compile_watch.h"
#include "matrix/report/profile.h"
#include "toolchain/vendor/gpu_vendor.h"

namespace kw {
namespace {

// The original's name, as some projects read their version from it, less what troubles ninja.
std::string staged_name(std::string name) {
  for (char& c : name) {
    if (shell_quote({&c, 1}).size() > 1 || contains(":=,%", {&c, 1})) c = '_';
  }
  return name.empty() ? "root" : name;
}

// Machines that share a work folder each have their own cores, as do Slurm's jobs on one machine.
std::string allocation_name(const Host& host) {
  return format("on-{}{}", trim(try_read_file("/proc/sys/kernel/hostname").value_or("")),
                host.get("SLURM_JOB_ID").value_or(""));
}

class CellBuild {
 public:
  CellBuild(const LocalRun& local, const EquippedCell& equipped, CellResult& result)
      : local_(local),
        run_(local.run),
        order_(run_.order),
        equipped_(equipped),
        cell_(equipped.cell),
        result_(result),
        record_(result.record),
        shard_(cell_.settings.cluster.compile_shard),
        // Shards may share a disk.
        work_(run_.work_dir / (shard_ ? format("{}-{}", result.cell, shard_->index) : result.cell)),
        scratch_(work_ / "build"),
        staged_root_(scratch_ / "source" / staged_name(order_.source.root.filename())),
        staged_project_(absolute_path(staged_root_ / order_.source.project_folder)) {}
  CellBuild(const CellBuild&) = delete;
  CellBuild& operator=(const CellBuild&) = delete;

  void run() {
    work_lock_ = wait_for(work_ / "lock");
    const FileLock output_lock = wait_for(log_path());
    if (is_up_to_date()) return;
    if (shard_) return compile_share();
    start_afresh();
    step("environment", &CellBuild::prepare_environment);
    step("stage", &CellBuild::stage_source);
    if (cell_.shared) {
      step("share", &CellBuild::share);
    } else {
      step("requirements", &CellBuild::install_backend_requirements);
      step("compile", &CellBuild::compile);
      step("finish", &CellBuild::finish);
    }
    step("check", &CellBuild::check);
    step("test", &CellBuild::test);
    if (!equipped_.served.empty()) step("test served cells", &CellBuild::test_served_cells);
    publish(result_.folder, wheel_, scratch_ / "debug", cell_, record_);
    remember_variables(cell_, work_ / "variables");
    clear_scratch();
    result_.status = CellResult::Status::built;
  }

  ~CellBuild() {
    if (staged_) staged_->keep();
  }

 private:
  fs::path log_path() const {
    return result_.folder / (shard_ ? shard_log_name(*shard_) : log_name);
  }

  FileLock wait_for(const fs::path& file) const {
    return FileLock::acquire_telling(
        file, [&] { local_.progress.begin_step(result_.cell, "waiting for another run"); });
  }

  bool is_up_to_date() {
    record_.inputs = gather_inputs(equipped_, order_.config, order_.source.digest);
    if (order_.force) return false;
    const Freshness freshness =
        check_freshness(result_.folder, cell_, record_.inputs, work_ / "variables");
    if (!freshness.reason.empty())
      local_.progress.say(result_.cell, "building again, as " + freshness.reason);
    if (!freshness.record) return false;
    record_ = *freshness.record;
    record_.compiles = {};
    result_.status = CellResult::Status::up_to_date;
    return true;
  }

  void start_afresh() {
    record_.started = std::time(nullptr);
    log_ = std::make_shared<Log>(log_path(), order_.host());
    log_->end_at(order_.deadline);
    log_->secrets().learn(configured_host(cell_));
    for (const auto& [name, values] : cell_.settings.config_settings) {
      for (const std::string& value : values) log_->secrets().learn(name, value);
    }
    log_->secrets().learn(cell_.settings.test_command);
    log_->limit_time("build-timeout", cell_.settings.build_timeout);
    make_scratch();
  }

  void make_scratch() {
    remove_tree(scratch_);
    make_folders(scratch_ / "built");
    if (const fs::path& folder = cell_.settings.toolchains.build_dir; !folder.empty() && !shard_) {
      temp_.emplace(kept_.emplace(folder / result_.cell).temp());
    } else {
      temp_.emplace(cell_.settings.temp_dir.empty() ? scratch_ : cell_.settings.temp_dir);
    }
  }

  // Its objects are partly stand-ins, so it keeps no build folder, and what it links is thrown
  // away.
  void compile_share() {
    start_afresh();
    step("environment", &CellBuild::prepare_environment);
    // A program that the build runs may have needed a host file that was left out.
    for (const bool leaves_host_files : {true, false}) {
      step("stage", &CellBuild::stage_source);
      share_->leaves_host_files = leaves_host_files;
      step("requirements", &CellBuild::install_backend_requirements);
      step("compile", &CellBuild::compile_leniently);
      const bool is_done = stop_of_shard_.empty() ||
                           !cc::has_happened(scratch_ / "launcher", cc::ShardEvent::left_host_file);
      temp_.reset();
      clear_scratch();
      if (is_done) break;
      make_scratch();
    }
    if (!stop_of_shard_.empty())
      warn("the build ended early, so the last build may have more to compile: " + stop_of_shard_);
    write_file(result_.folder / (shard_stem(*shard_) + ".json"),
               dump_json(record_json({.compiles = record_.compiles})));
    result_.status = CellResult::Status::compiled;
  }

  void compile_leniently() {
    const fs::path launcher = scratch_ / "launcher";
    const CompileTally before = record_.compiles;
    share_->write(launcher);
    try {
      stop_of_shard_.clear();
      compile();
    } catch (const Error& error) {
      if (log_->overrun() || !cc::has_happened(launcher, cc::ShardEvent::left_file) ||
          cc::has_happened(launcher, cc::ShardEvent::compile_failed))
        throw;
      stop_of_shard_ = error.summary();
      review_compiles();
    }
    for (const CompiledUnit& unit : before.units) record_.compiles.add(unit);
  }

  void clear_scratch() {
    staged_.reset();
    remove_tree(scratch_);
  }

  void step(const std::string& name, void (CellBuild::*work)()) {
    local_.progress.begin_step(result_.cell, name, name == "compile" ? scratch_ / "launcher" : "");
    const Stopwatch stopwatch;
    if (record_.step_seconds.empty()) record_.clock_start = stopwatch.start();
    try {
      if (order_.is_out_of_time()) throw Error("the time limit was reached");
      log_->note("== " + name);
      (this->*work)();
    } catch (const Error& error) {
      throw failure_in(name, log_->overrun().value_or(error));
    }
    record_.step_seconds.emplace_back(name, stopwatch.seconds());
  }

  Error failure_in(const std::string& step, const Error& error) const {
    const Error failure = error.within(format("{} failed in its {} step", result_.cell, step));
    std::string cause = failure.cause();
    // Many programs say only that they could not write, or nothing.
    for (const fs::path& folder : {scratch_, temp_->path(), result_.folder}) {
      if (!tells_of_full_disk(cause) && is_disk_full(folder))
        cause += format("\nNo space left on device, at {}", folder);
    }
    std::vector<std::string> hints;
    if (!error.hint().empty()) hints.push_back(error.hint());
    if (tells_of_full_disk(cause)) hints.emplace_back("`kernelwheel cache prune` frees the disk");
    if (cell_.shared && (step == "check" || step == "test"))
      hints.push_back(format("it took the wheel of {}; share-wheels = false builds its own",
                             cell_.shared->cell));
    hints.push_back(format("the log is {}", log_->path()));
    const SecretFilter& secrets = log_->secrets();
    return Error(failure.what(), secrets.hide(cause), secrets.hide(join(hints, "; ")))
        .as(Error::Kind::of_cell);
  }

  void prepare_environment() {
    std::vector<std::string> requirements =
        collect(fill_in_requirements(cell_.settings.build_requires, cell_), &Requirement::str);
    for (const Requirement& requirement : order_.project.build_requires)
      requirements.push_back(requirement.str());
    // Without ninja, torch compiles one file at a time.
    // Our own backend asks for it only while it finds none, so a reused environment would lose it.
    if (cell_.torch || (order_.project.uses_own_backend() && !order_.host().find("ninja")))
      requirements.emplace_back("ninja");
    environment_.emplace(equipped_, work_ / "env", requirements, *log_).describe(record_);
    if (const auto image = order_.host().get("KERNELWHEEL_CONTAINER_IMAGE"))
      record_.tools["image"] = *image;
    if (const auto& toolkit = equipped_.toolkit)
      record_.tools[toolkit->toolkit.vendor->compiler] = toolkit->full_version;
    for (const HostCompiler& compiler : equipped_.compilers)
      record_.tools.emplace(compiler.family, compiler.version);
    if (!equipped_.target_runtime.empty()) record_.tools["cudart"] = equipped_.target_runtime;
    for (const Provided& part : equipped_.provided) record_.toolchain[part.role] = part.packages;
    if (!cell_.settings.toolchains.toolkit_packages.empty() && cell_.toolkit.vendor.is_cuda() &&
        equipped_.provided_prefix("cuda").empty()) {
      warn(
          "toolkit-packages is not used, as this machine has the toolkit; native-requires always "
          "is");
    }
  }

  void stage_source() {
    staged_.emplace(local_.staging, staged_root_, scratch_ / "changes");
    if (shard_) share_ = share_of(cell_, staged_root_);
    if (!equipped_.earlier) return;
    for (const std::string& text : equipped_.earlier->differences(record_)) warn(text);
  }

  Placeholders placeholders() const {
    return placeholders_of(cell_, environment_->places(toolkit_dir_));
  }

  Variables cell_variables() {
    auto [variables, warnings] = activated_variables(
        cell_, environment_->interpreter(), environment_->places(toolkit_dir_), temp_->path());
    for (const std::string& warning : warnings) warn(warning);
    if (equipped_.toolkit)
      gpu_vendor(cell_.toolkit.vendor).activate({*equipped_.toolkit, cell_.gpu_archs}, variables);
    return variables;
  }

  BackendCall backend_call() {
    if (equipped_.toolkit) toolkit_dir_ = scratch_ / "launcher" / cell_.toolkit.vendor->name;
    for (auto& [name, values] : backend_settings_.config_settings) {
      for (std::string& value : values) value = fill_in(value, placeholders());
    }
    Variables variables = cell_variables();
    share_out_cores(cell_, run_.jobs(), variables);
    const std::string& backend = order_.project.backend;
    const bool profiles = cell_.settings.toolchains.profile;
    select_toolchain(equipped_, scratch_ / "toolchain", backend, variables, backend_settings_);
    ask_for_small_kernels(cell_, variables);
    // A backend deletes a build folder of its own, and ninja's log with it.
    if (kept_ || profiles) name_build_folder(build_folder(), backend, variables, backend_settings_);
    if (profiles) start_profile(result_.folder, variables);
    // The work folder may lie in a checkout that has nothing to do with the staged copy.
    variables.set("GIT_CEILING_DIRECTORIES", staged_root_.parent_path());
    enter_cell(launcher_settings(), own_executable(),
               toolkit_for_build(equipped_, scratch_ / "toolchain", environment_->site_packages()),
               variables);
    provide_own_backend(order_.project, cell_, scratch_ / "backend", temp_->path(), variables);
    return {order_.project,
            backend_settings_,
            staged_project_,
            environment_->interpreter().executable,
            variables,
            scratch_ / "built",
            *log_,
            placeholders(),
            [this](const std::string& warning) { warn(warning); }};
  }

  cc::LauncherSettings launcher_settings() const {
    const Interpreter& python = environment_->interpreter();
    const GpuArchMode mode = cell_.settings.gpu_arch_mode;
    // Nobody asked for a toolkit's default list, so it drops nothing.
    const bool has_aim = !cell_.gpu_archs_are_default || mode == GpuArchMode::force;
    return {.store = cc::store_folder(run_.cache_dir()),
            .cache_enabled = cell_.settings.cache,
            .cache_limit = cell_.settings.cache_size,
            .slots = run_.work_dir / "slots" / allocation_name(order_.host()),
            .jobs = run_.jobs(),
            .cell = {{scratch_ / "launcher", staged_root_, kept_ ? kept_->root() : temp_->path(),
                      python.prefix, environment_->site_packages(), python.include}},
            .aim = {mode, has_aim ? cell_.gpu_archs : std::vector<GpuArch>()},
            .torch = cell_.shares_torch ? cell_.torch->str() : "",
            .split_ptxas = cell_.settings.toolchains.split_ptxas};
  }

  fs::path build_folder() const { return kept_ ? kept_->build() : temp_->path() / "build"; }

  void install_backend_requirements() {
    backend_.emplace(backend_call());
    if (environment_->made() == nullptr) return;
    environment_->add_backend_requirements(backend_requirements(*backend_));
    environment_->describe(record_);
  }

  void compile() {
    if (kept_ && kept_->prepare(record_.inputs, record_.packages, staged_root_))
      log_->note("the build folder is reused");
    const FetchContent fetch_content(cell_.settings, order_.source, scratch_ / "cmake",
                                     temp_->path() / "fetched");
    fetch_content.hook_into(
        order_.project.backend,
        equipped_.toolkit
            ? gpu_vendor(cell_.toolkit.vendor).cmake_cache({*equipped_.toolkit, cell_.gpu_archs})
            : std::map<std::string, std::string>(),
        backend_->variables);
    {
      const CompileWatch watch(local_.progress, result_.cell, scratch_ / "launcher");
      wheel_ = build_wheel(*backend_);
    }
    for (const std::string& warning : fetch_content.warnings()) warn(warning);
    if (cell_.settings.toolchains.profile &&
        !finish_profile(result_.folder, {staged_root_, kept_ ? kept_->root() : temp_->path()})) {
      warn("there is no profile, as neither CMake nor ninja left one");
    }
    review_compiles();
  }

  void review_compiles() {
    for (const auto& [kind, text] : read_remarks(scratch_ / "launcher")) {
      log_->note(text);
      if (kind != native_remark || !cell_.settings.repair) continue;
      warn(text +
           ", so the wheel may crash on other processors than this one, whatever its tag says");
    }
    record_.compiles = read_tally(scratch_ / "launcher");
    for (CompiledUnit& unit : record_.compiles.units) {
      unit.reason = log_->secrets().hide(unit.reason);
      if (unit.outcome == CompileOutcome::fault) warn(fault_warning(unit.source, unit.reason));
    }
    if (record_.compiles.units.empty() &&
        !cc::has_happened(scratch_ / "launcher", cc::ShardEvent::left_file)) {
      warn(
          "no compile was seen; the build may have downloaded a prebuilt wheel, or have called a "
          "compiler by its full path");
    }
  }

  CellWheel cell_wheel() const { return {equipped_, wheel_, *environment_, *log_}; }

  void take(const FinishedWheel& finished) {
    for (const std::string& warning : finished.warnings) warn(warning);
    wheel_ = finished.path;
    record_.platform = finished.platform_tag;
  }

  void finish() {
    take(finish_cell_wheel(cell_wheel(), cell_variables(), staged_project_, scratch_ / "finished",
                           scratch_ / "debug"));
  }

  void share() {
    record_.built_by = cell_.shared->cell;
    log_->note(format("the wheel of {} serves this cell too", record_.built_by));
    take(take_shared_wheel(cell_, scratch_ / "finished"));
  }

  void check() { check_cell_wheel(cell_wheel(), record_); }

  void test() {
    log_->limit_time("test-timeout", cell_.settings.test_timeout);
    Variables variables = cell_variables();
    stand_in_for_system_libraries(equipped_, variables);
    const WheelSettings::Deferred deferred = cell_.settings.wheel.deferred_tests;
    const TestOutcome outcome =
        test_wheel({equipped_, wheel_, staged_project_, scratch_ / "test", *environment_,
                    placeholders(), variables, *log_, deferred});
    record_.cuda_available = outcome.cuda_available;
    record_.has_test_command = !cell_.settings.test_command.empty();
    record_.deferred_tests = deferred != WheelSettings::Deferred::none;
    for (const std::string& warning : outcome.warnings) warn(warning);
  }

  // Each gets its own environment and its own copy of the source, as if it had built the wheel.
  void test_served_cells() {
    for (const EquippedCell& served : equipped_.served) {
      CellResult result{.cell = served.cell.name()};
      log_->note("== test in " + result.cell);
      try {
        CellBuild(local_, served, result).test_wheel_of(*this);
      } catch (const Error& error) {
        throw error.within(format("the wheel does not serve {}", result.cell));
      }
      for (const std::string& warning : result.record.warnings) {
        if (std::ranges::count(record_.warnings, warning) == 0)
          record_.warnings.push_back(format("in {}: {}", result.cell, warning));
      }
    }
  }

  void test_wheel_of(const CellBuild& builder) {
    work_lock_ = FileLock::acquire(work_ / "lock");
    log_ = builder.log_;
    log_->limit_time("test-timeout", cell_.settings.test_timeout);
    wheel_ = builder.wheel_;
    remove_tree(scratch_);
    make_folders(scratch_);
    temp_.emplace(builder.temp_->path());
    prepare_environment();
    stage_source();
    test();
    clear_scratch();
  }

  void warn(const std::string& warning) {
    const std::string shown = log_->secrets().hide(warning);
    if (std::ranges::count(record_.warnings, shown) > 0) return;
    log_->note("warning: " + shown);
    record_.warnings.push_back(shown);
  }

  const LocalRun& local_;
  const Run& run_;
  const Order& order_;
  const EquippedCell& equipped_;
  const Cell& cell_;
  CellResult& result_;
  BuildRecord& record_;
  const std::optional<Shard> shard_;
  // Kept between runs.
  const fs::path work_;
  // Kept only after a failure.
  const fs::path scratch_;
  const fs::path staged_root_;
  const fs::path staged_project_;

  std::optional<FileLock> work_lock_;
  std::shared_ptr<Log> log_;
  std::optional<KeptBuildFolder> kept_;
  std::optional<Scratch> temp_;
  std::optional<StagedSource> staged_;
  std::optional<CellEnvironment> environment_;
  // The shadow, once there is one.
  fs::path toolkit_dir_ = equipped_.toolkit ? equipped_.toolkit->root : fs::path();
  // The cell's, with those that its toolchain and its build folder add.
  Settings backend_settings_ = cell_.settings;
  std::optional<BackendCall> backend_;
  std::optional<cc::CompileShare> share_;
  // Why the backend failed, where the stand-ins may be to blame.
  std::string stop_of_shard_;
  fs::path wheel_;
};

}  // namespace

CellResult build_cell(const LocalRun& local, const EquippedCell& equipped) {
  const Stopwatch stopwatch;
  CellResult result{.cell = equipped.cell.name(),
                    .folder = equipped.cell.settings.out / equipped.cell.name()};
  try {
    CellBuild(local, equipped, result).run();
  } catch (const Error& error) {
    result.error = failure_of(result.cell, error);
  } catch (const std::exception& error) {
    result.error = failure_of(result.cell, Error(error.what()));
  }
  // A step's clock runs a little apart from the calendar's.
  if (result.error && local.run.order.is_out_of_time(-1)) result.stop();
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace kw
