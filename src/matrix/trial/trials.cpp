#include "matrix/trial/trials.h"

#include <algorithm>
#include <ctime>

#include "base/scratch.h"
#include "base/sha256.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "check/check.h"
#include "matrix/asking.h"
#include "matrix/cell/cell_variables.h"
#include "matrix/cell/wheel_test.h"
#include "matrix/work_folder.h"
#include "model/config/cell_selector.h"
#include "model/gpu/toolkit_table.h"
#include "model/merged_tests.h"
#include "model/merged_wheel.h"
#include "model/plan/plan.h"
#include "toolchain/doctor/machine.h"
#include "toolchain/python/torch_installation.h"

namespace kw {
namespace {

std::vector<fs::path> cell_folders(const fs::path& folder) {
  std::vector<fs::path> folders = list_folder(folder);
  folders.insert(folders.begin(), folder);
  std::erase_if(folders, [](const fs::path& one) { return !is_file(one / record_name); });
  return folders;
}

std::vector<fs::path> merged_wheels_in(const fs::path& folder) {
  std::vector<fs::path> wheels = list_folder(folder);
  std::erase_if(wheels, [&](const fs::path& one) {
    return one.extension() != ".whl" || is_file(folder / record_name) ||
           !MergedWheel::of(Wheel(one));
  });
  return wheels;
}

// What the trials of one run share.
struct TrialMachine {
  const TrialRequest& request;
  const WorkFolder work;
  const Machine gpus;
  std::vector<Interpreter> given;
};

class CellTrial {
 public:
  CellTrial(const TrialMachine& machine, const fs::path& folder, const StoredRecord& record,
            const std::string& name, Trial& trial)
      : machine_(machine),
        folder_(folder),
        record_(record),
        cell_(Cell::named(name)),
        trial_(trial) {}

  // Returns why it is skipped, if it is.
  std::string run() {
    if (cell_.cpu != own_cpu_arch())
      return format("this machine is {}", cpu_arch_name(own_cpu_arch()));
    take_settings();
    if (!machine_.given.empty() && !choose_environment())
      return "no --env has its Python and torch";
    if (!is_file(trial_.wheel) || sha256_file(trial_.wheel).hex() != record_.build.wheel_sha256)
      throw Error("its wheel is missing or altered", {}, "copy the cell's folder again");
    if (std::string reason = is_import_only() ? "" : choose_gpus(); !reason.empty()) return reason;
    const Equipment equipment = equip_for_tests({cell_});
    if (equipment.cells.empty()) return equipment.skipped.at(0).second.what();
    return install_and_test(equipment.cells.front());
  }

 private:
  bool is_import_only() const { return !machine_.request.imports_only.empty(); }
  // A merged wheel has no record, and is of no one cell.
  bool is_merged() const { return record_.summary.times.cell.empty(); }

  void take_settings() {
    Settings& settings = cell_.settings = machine_.request.config.settings_for(cell_.name());
    if (is_import_only()) settings.test_command.clear();
    if (contains(settings.test_command, "{project}") && machine_.request.project.empty())
      throw Error::usage("test-command uses {project}, and there is none here", {},
                         "name it with --project");
    settings.torch_overrides = record_.build.torch_overrides;
    settings.toolchains.from_record.clear();
    cell_.gpu_archs = record_.summary.gpu_archs;
    const std::string& recorded = record_.summary.torch_index;
    const bool takes_recorded = settings.torch_index.empty() &&
                                cell_.torch == record_.summary.torch && !recorded.empty() &&
                                !contains(recorded, "***");
    if (machine_.given.empty())
      cell_.torch_index = takes_recorded ? recorded : torch_index_of(cell_, asking_host());
  }

  bool choose_environment() {
    for (const Interpreter& python : machine_.given) {
      const auto torch = find_torch(list_packages(python.import_path));
      const bool has_torch = torch && cell_.torch &&
                             torch->version.series() == cell_.torch->series() &&
                             builds_for_torch(cell_.toolkit, torch->toolkit);
      if (python.version != cell_.python || (cell_.torch && !has_torch)) continue;
      cell_.environment = python.executable;
      return true;
    }
    return false;
  }

  // An import passes on any GPU, so only those count that the wheel has code for.
  std::string choose_gpus() {
    std::vector<FoundGpu> gpus = machine_.gpus.gpus;
    std::erase_if(gpus, [&](const FoundGpu& gpu) {
      return !gpu.arch || !gpu.arch->belongs_to(cell_.toolkit.vendor);
    });
    if (gpus.empty()) {
      if (cell_.toolkit.vendor.is_gpu())
        trial_.warnings.push_back(format("no GPU for {} is seen here", cell_.toolkit.title()));
      return {};
    }
    const WheelReport report =
        check_wheel({.wheel = trial_.wheel,
                     .gpu_archs = collect(gpus, [](const FoundGpu& gpu) { return *gpu.arch; }),
                     .settings = cell_.settings.check});
    for (const FoundGpu& gpu : gpus) {
      const bool has_code = report.may_have_other_kernels ||
                            std::ranges::any_of(report.gpus, [&](const GpuVerdict& verdict) {
                              return verdict.gpu.arch == gpu_for(*gpu.arch).arch &&
                                     verdict.coverage.support != Support::none;
                            });
      const std::string title = format("{} ({})", gpu.name, gpu.arch->name());
      if (has_code && std::ranges::count(trial_.run.gpus, title) == 0)
        trial_.run.gpus.push_back(title);
    }
    trial_.run.driver = machine_.gpus.driver;
    return trial_.run.gpus.empty()
               ? format("its wheel has no code for this machine's {}", gpus[0].name)
               : "";
  }

  std::string install_and_test(const EquippedCell& equipped) {
    const fs::path work = machine_.work.path() / cell_.name();
    const FileLock work_lock = FileLock::acquire(work / "lock");
    const bool is_builder = cell_.name() == record_.summary.times.cell;
    Log log(trial_.log = (is_import_only() ? work : folder_) /
                         (is_builder ? "test.log" : format("test-{}.log", cell_.name())),
            *cell_.settings.host);
    log.secrets().learn(configured_host(cell_));
    log.secrets().learn(cell_.settings.test_command);
    const Scratch scratch(cell_.settings.temp_dir.empty() ? work : cell_.settings.temp_dir);
    CellEnvironment environment(equipped, work / "env", {}, log);
    const CellPlaces places = environment.places(installed_toolkit());
    auto [variables, warnings] =
        activated_variables(cell_, environment.interpreter(), places, scratch.path());
    std::ranges::copy(warnings, std::back_inserter(trial_.warnings));
    variables.set("PYTHONDONTWRITEBYTECODE", "1");
    log.limit_time("test-timeout", cell_.settings.test_timeout);
    trial_.run.had_command = !cell_.settings.test_command.empty();
    if (record_.build.has_test_command && !trial_.run.had_command)
      trial_.warnings.emplace_back(
          "its build had a test-command, and there is none here; name the config with --project");
    try {
      const TestOutcome outcome =
          test_wheel({equipped, trial_.wheel, machine_.request.project, scratch.path() / "test",
                      environment, placeholders_of(cell_, places), variables, log});
      if (outcome.is_import_unknown) return "it needs the GPU's driver, and this machine has none";
      std::ranges::copy(outcome.warnings, std::back_inserter(trial_.warnings));
    } catch (const Error& error) {
      note_result(false);
      const Error failure = log.overrun().value_or(error);
      throw Error(failure.what(), log.secrets().hide(failure.cause()),
                  format("the log is {}", log.path()));
    }
    note_result(true);
    return {};
  }

  // A test needs none, but a library that compiles when it runs does.
  fs::path installed_toolkit() const {
    if (!cell_.toolkit.vendor.is_gpu()) return {};
    try {
      return pick_toolkit(cell_.toolkit,
                          gpu_vendor(cell_.toolkit.vendor).find(configured_host(cell_)))
          .root;
    } catch (const Error&) {
      return {};
    }
  }

  void note_result(bool ok) {
    trial_.run.ok = ok;
    trial_.run.time = std::time(nullptr);
    if (!is_merged()) {
      add_to_record(folder_, trial_.run);
    } else if (!is_import_only()) {
      add_merged_tests(trial_.wheel, record_.build.wheel_sha256, {trial_.run});
    }
  }

  const TrialMachine& machine_;
  const fs::path& folder_;
  const StoredRecord& record_;
  Cell cell_;
  Trial& trial_;
};

Trial try_cell(const TrialMachine& machine, const fs::path& folder, const StoredRecord& record,
               const std::string& name) {
  const Stopwatch stopwatch;
  Trial trial{.run = {.cell = name}, .wheel = folder / record.build.wheel};
  print(Stream::err, format("{}: test\n", name));
  try {
    const std::string reason = CellTrial(machine, folder, record, name, trial).run();
    trial.status = reason.empty() ? Trial::Status::passed : Trial::Status::skipped;
    if (!reason.empty()) trial.error = Error(reason);
  } catch (const Error& error) {
    if (error.exit_code() == 2) throw;
    trial.error = error.within(name + " failed");
    print(Stream::err, trial.error->render(uses_colour(Stream::err)));
  }
  for (const std::string& warning : trial.warnings)
    print(Stream::err, format("{}: warning: {}\n", name, warning));
  trial.seconds = stopwatch.seconds();
  return trial;
}

}  // namespace

std::vector<Trial> try_wheels(const TrialRequest& request) {
  const fs::path root = absolute_path(request.folder);
  const bool is_told = !request.imports_only.empty();
  const std::vector<fs::path> folders = is_told ? std::vector<fs::path>() : cell_folders(root);
  const std::vector<fs::path> merged = is_told ? request.imports_only : merged_wheels_in(root);
  if (folders.empty() && merged.empty()) {
    throw Error(
        format("{} has no cell to test", root),
        format("there is no {} in it or in its folders, and no merged wheel", record_name),
        "name the folder that `kernelwheel build` wrote, with the records beside the wheels");
  }
  const Settings& settings = request.config.settings();
  TrialMachine machine{request, WorkFolder(settings, fs::canonical(request.folder)),
                       survey_gpus(*settings.host)};
  for (const std::string& python : request.environments)
    machine.given.push_back(probe_interpreter(python, *settings.host));
  std::vector<Trial> trials;
  const auto try_cells = [&](const fs::path& folder, const StoredRecord& record,
                             const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const auto is_chosen = [&](const std::string& selector) { return selects(selector, name); };
      if (request.only.empty() || std::ranges::any_of(request.only, is_chosen))
        trials.push_back(try_cell(machine, folder, record, name));
    }
  };
  for (const fs::path& wheel : merged) {
    const StoredRecord record{
        {.wheel = wheel.filename(), .wheel_sha256 = sha256_file(wheel).hex()}};
    const MergedWheel manifest = MergedWheel::of(Wheel(wheel)).value();
    for (const MergedCell& cell : manifest.cells) {
      try_cells(wheel.parent_path(), record, cell.names);
      if (cell.names.empty())
        trials.push_back({.status = Trial::Status::skipped,
                          .run = {.cell = cell.title()},
                          .wheel = wheel,
                          .error = Error("the tables know no such environment")});
    }
  }
  for (const fs::path& folder : folders) {
    // As a build does, so that the wheel and its record stay together.
    const FileLock lock = FileLock::acquire_telling(folder / log_name, [&] {
      print(Stream::err, format("waiting for another run in {}\n", folder));
    });
    std::optional<StoredRecord> record;
    try {
      record = read_record(folder / record_name);
    } catch (const Error& error) {
      throw Error(format("{} cannot be read", folder / record_name), error.summary(),
                  "copy it, or build that cell, again");
    }
    std::vector<std::string> names = record->summary.also_serves;
    names.insert(names.begin(), record->summary.times.cell);
    try_cells(folder, *record, names);
  }
  if (trials.empty())
    throw Error::usage(format("--only matches no cell of {}", request.folder), {},
                       "the cells are its folders' names");
  return trials;
}

}  // namespace kw
