#include "build/cell_build.h"

#include <ctime>

#include "base/text.h"
#include "build/backend.h"
#include "build/cell_output.h"
#include "build/cell_variables.h"
#include "build/wheel_test.h"
#include "check/report.h"
#include "compile/injection.h"
#include "repair/finish.h"
#include "toolchain/torch_installation.h"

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
std::string allocation_name() {
  return format("on-{}{}", trim(try_read_file("/proc/sys/kernel/hostname").value_or("")),
                own_variable("SLURM_JOB_ID").value_or(""));
}

class CellBuild {
 public:
  CellBuild(const Run& run, const EquippedCell& equipped, CellResult& result)
      : run_(run),
        equipped_(equipped),
        cell_(equipped.cell),
        result_(result),
        record_(result.record),
        work_(run.work_dir / result.cell),
        scratch_(work_ / "build"),
        staged_root_(scratch_ / "source" / staged_name(run.source.root().filename())),
        staged_project_(absolute_path(staged_root_ / run.source.project_folder())) {}

  void run() {
    const FileLock work_lock = wait_for(work_ / "lock");
    const FileLock output_lock = wait_for(result_.folder / log_name);
    if (is_up_to_date()) return;
    start_afresh();
    step("environment", &CellBuild::prepare_environment);
    step("stage", &CellBuild::stage_source);
    step("requirements", &CellBuild::install_backend_requirements);
    step("compile", &CellBuild::compile);
    step("finish", &CellBuild::finish);
    step("check", &CellBuild::check);
    step("test", &CellBuild::test);
    publish(result_.folder, wheel_, cell_, record_);
    remember_variables(cell_, work_ / "variables");
    remove_tree(scratch_);
    result_.status = CellResult::Status::built;
  }

 private:
  FileLock wait_for(const fs::path& file) const {
    if (auto lock = FileLock::try_acquire(file)) return std::move(*lock);
    run_.progress.begin_step(result_.cell, "waiting for another run");
    return FileLock::acquire(file);
  }

  bool is_up_to_date() {
    record_.inputs = gather_inputs(equipped_, run_.planned.config(), run_.source_digest);
    if (run_.force) return false;
    const Freshness freshness =
        check_freshness(result_.folder, cell_, record_.inputs, work_ / "variables");
    if (!freshness.reason.empty())
      run_.progress.say(result_.cell, "building again, as " + freshness.reason);
    if (!freshness.record) return false;
    record_ = *freshness.record;
    result_.status = CellResult::Status::up_to_date;
    return true;
  }

  void start_afresh() {
    record_.started = std::time(nullptr);
    log_.emplace(result_.folder / log_name);
    remove_tree(scratch_);
    make_folders(scratch_ / "built");
    temp_.emplace(cell_.settings.temp_dir.empty() ? scratch_ : cell_.settings.temp_dir);
  }

  void step(const std::string& name, void (CellBuild::*work)()) {
    run_.progress.begin_step(result_.cell, name, name == "compile" ? scratch_ / "launcher" : "");
    log_->note("== " + name);
    const Stopwatch stopwatch;
    try {
      (this->*work)();
    } catch (const Error& error) {
      const std::string where = format("the log is {}", log_->path());
      const Error failure = error.within(format("{} failed in its {} step", result_.cell, name));
      throw Error(failure.what(), failure.cause(),
                  error.hint().empty() ? where : format("{}; {}", error.hint(), where));
    }
    record_.step_seconds.emplace_back(name, stopwatch.seconds());
  }

  void prepare_environment() {
    interpreter_ = equipped_.python;
    if (cell_.environment.empty()) {
      std::vector<std::string> requirements = cell_.settings.build_requires;
      for (const Requirement& requirement : run_.planned.project().build_requires)
        requirements.push_back(requirement.str());
      // Without ninja, torch compiles one file at a time.
      if (cell_.torch) requirements.emplace_back("ninja");
      uv_.emplace(equipped_.uv, configured_variables(cell_.settings), cell_.settings.download_dir,
                  *log_);
      environment_.emplace(EnvironmentRequest{work_ / "env", equipped_.python, cell_.torch,
                                              cell_.torch_index, requirements},
                           *uv_);
      if (environment_->was_reused()) log_->note("the environment is reused");
      interpreter_ = environment_->interpreter();
      record_.tools["uv"] = uv_->version();
      record_.index_url =
          hide_credentials(cell_.torch_index.empty() ? uv_->default_index() : cell_.torch_index);
    }
    record_.tools["python"] = interpreter_.full_version();
    if (const auto image = own_variable("KERNELWHEEL_CONTAINER_IMAGE"))
      record_.tools["image"] = *image;
    if (equipped_.toolkit) record_.tools["nvcc"] = equipped_.toolkit->full_version;
    for (const HostCompiler& compiler : equipped_.compilers)
      record_.tools.emplace(compiler.family, compiler.version);
    examine_packages();
  }

  void examine_packages() {
    const InstalledPackages packages = list_packages(interpreter_.import_path);
    record_.packages.clear();
    for (const auto& [name, package] : packages) record_.packages[name] = package.version.str();
    site_packages_ = interpreter_.site_packages;
    if (!cell_.torch) return;
    const TorchInstallation torch = find_torch(packages).value();
    require_sound_torch(torch, packages, interpreter_.markers, cell_.toolkit);
    site_packages_ = torch.site_packages;
    if (torch.toolkit.vendor == Vendor::cuda) record_.torch_cuda = torch.toolkit.version();
  }

  void stage_source() {
    // Of the copy, in case the source was edited since it was hashed.
    record_.inputs["source"] = run_.source.stage(staged_root_).hex();
  }

  BackendCall backend_call() const {
    Variables variables = activated_variables(cell_, interpreter_, temp_->path());
    ask_for_cell(cell_, run_.jobs, variables);
    // The work folder may lie in a checkout that has nothing to do with the staged copy.
    variables.set("GIT_CEILING_DIRECTORIES", staged_root_.parent_path());
    inject_launcher(
        {.folder = scratch_ / "launcher",
         .source = staged_root_,
         .temp = temp_->path(),
         .environment = interpreter_.prefix,
         .site_packages = site_packages_,
         .python_include = interpreter_.include,
         .toolkit_root = equipped_.toolkit ? std::optional(equipped_.toolkit->root) : std::nullopt,
         .cache_dir = run_.cache_dir,
         .cache_enabled = cell_.settings.cache,
         .cache_limit = cell_.settings.cache_size,
         .slots = run_.work_dir / "slots" / allocation_name(),
         .jobs = run_.jobs},
        variables);
    return {
        run_.planned.project(), cell_.settings, staged_project_, interpreter_.executable, variables,
        scratch_ / "built",     *log_};
  }

  void install_backend_requirements() {
    backend_.emplace(backend_call());
    if (!environment_) return;
    environment_->add_backend_requirements(backend_requirements(*backend_));
    examine_packages();
  }

  void compile() {
    wheel_ = build_wheel(*backend_);
    record_.compiles = read_tally(scratch_ / "launcher");
    if (record_.compiles.units.empty()) {
      warn(
          "no compile was seen; the build may have downloaded a prebuilt wheel, or have called a "
          "compiler by its full path");
    }
  }

  void finish() {
    const FinishedWheel finished =
        finish_wheel({.wheel = wheel_,
                      .out_dir = scratch_ / "finished",
                      .label = cell_.label.empty() ? std::nullopt : std::optional(cell_.label),
                      .repair = cell_.settings.repair,
                      .platform = cell_.settings.platform,
                      .exclude = cell_.settings.exclude_libraries,
                      .include = cell_.settings.include_libraries,
                      .library_dirs = library_dirs(),
                      .site_packages = site_packages_});
    for (const std::string& line : finished.report) log_->note(line);
    for (const std::string& warning : finished.warnings) warn(warning);
    wheel_ = finished.path;
    record_.platform = finished.platform_tag;
  }

  std::vector<fs::path> library_dirs() const {
    std::vector<fs::path> folders;
    for (const std::string& folder :
         split_any(configured_variables(cell_.settings).get("LD_LIBRARY_PATH").value_or(""), ":")) {
      folders.push_back(staged_project_ / folder);
    }
    if (equipped_.toolkit)
      std::ranges::copy(equipped_.toolkit->library_dirs(), std::back_inserter(folders));
    return folders;
  }

  void check() {
    const WheelReport report = check_wheel({.wheel = wheel_,
                                            .gpu_archs = cell_.gpu_archs,
                                            .gpu_archs_are_default = cell_.gpu_archs_are_default,
                                            .require = cell_.settings.require,
                                            .exclude_libraries = cell_.settings.exclude_libraries,
                                            .site_packages = site_packages_,
                                            .import_path = interpreter_.import_path,
                                            .python = interpreter_.executable,
                                            .toolkit = cell_.toolkit,
                                            .settings = cell_.settings.check});
    log_->note(render_report(report, false, false));
    std::vector<std::string> errors;
    for (const Finding& finding : report.findings) {
      const std::string text =
          format("{}{} [{}]", finding.member.empty() ? "" : finding.member + ": ", finding.message,
                 finding.code);
      // An unrepaired wheel is meant to lean on this machine's libraries; the import test tries it.
      const bool is_expected = !cell_.settings.repair && (finding.code == "library-missing" ||
                                                          finding.code == "libpython-linked");
      if (finding.severity == Severity::error && !is_expected) {
        errors.push_back(text);
      } else if (finding.severity != Severity::note) {
        warn(text);
      }
    }
    if (!errors.empty()) throw Error(join(errors, "\n"), {}, report.findings.front().hint);
  }

  void test() {
    const TestOutcome outcome =
        test_wheel({equipped_, wheel_, staged_project_, scratch_ / "test", interpreter_,
                    site_packages_, environment_ ? &*environment_ : nullptr,
                    activated_variables(cell_, interpreter_, temp_->path()), *log_});
    record_.cuda_available = outcome.cuda_available;
    for (const std::string& warning : outcome.warnings) warn(warning);
  }

  void warn(const std::string& warning) {
    log_->note("warning: " + warning);
    record_.warnings.push_back(warning);
  }

  const Run& run_;
  const EquippedCell& equipped_;
  const Cell& cell_;
  CellResult& result_;
  BuildRecord& record_;
  // Kept between runs.
  const fs::path work_;
  // Kept only after a failure.
  const fs::path scratch_;
  const fs::path staged_root_;
  const fs::path staged_project_;

  std::optional<Log> log_;
  std::optional<TempDir> temp_;
  std::optional<Uv> uv_;
  std::optional<Environment> environment_;
  std::optional<BackendCall> backend_;
  Interpreter interpreter_;
  fs::path site_packages_;
  fs::path wheel_;
};

}  // namespace

CellResult build_cell(const Run& run, const EquippedCell& equipped) {
  const Stopwatch stopwatch;
  CellResult result{.cell = equipped.cell.name(),
                    .folder = equipped.cell.settings.out / equipped.cell.name()};
  try {
    CellBuild(run, equipped, result).run();
  } catch (const Error& error) {
    result.error = std::string_view(error.what()).starts_with(result.cell)
                       ? error
                       : error.within(result.cell + " failed");
  } catch (const std::exception& error) {
    result.error = Error(result.cell + " failed", error.what());
  }
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace kw
