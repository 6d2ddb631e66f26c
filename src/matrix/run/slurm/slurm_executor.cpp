// Builds cells on Slurm: a job for each group, followed until every cell has ended.
#include <algorithm>
#include <thread>

#include "base/program.h"
#include "base/secrets.h"
#include "base/sha256.h"
#include "base/terminal.h"
#include "base/text.h"
#include "matrix/run/executor.h"
#include "matrix/run/job_files.h"
#include "matrix/run/slurm/slurm.h"
#include "model/plan/cell_groups.h"

namespace kw {
namespace {

constexpr unsigned default_cpus = 4;
// A file that includes torch/extension.h takes 3 GB to compile.
constexpr std::uint64_t default_memory_per_cpu = 4ULL << 30U;
constexpr std::chrono::milliseconds pause(200);

// What is left to build of a group.
struct Work {
  std::string group;
  std::vector<std::string> cells;
  unsigned losses = 0;
  // I/N for a job that only compiles.
  std::string shard;

  std::string title() const { return shard.empty() ? group : format("{} shard {}", group, shard); }
};

struct Job {
  Work work;
  // "ARRAY_INDEX", as squeue and scancel spell it.
  std::string id;
  fs::path log;
  JobEventReader events;
  // What was last shown of it while it waited.
  std::string waiting;
};

FileLock wait_for_other_run(const fs::path& file) {
  return FileLock::acquire_telling(
      file, [] { print(Stream::err, "waiting for another run with the same output folder\n"); });
}

// The highest number that an earlier array had. Their jobs may still be dying, so no number is used
// again.
std::uint64_t last_array(const fs::path& folder, bool removes_them) {
  std::uint64_t highest = 0;
  for (const fs::path& path : list_folder(folder)) {
    const auto number = parse_number(path.filename().native());
    if (!number) continue;
    highest = std::max(highest, *number);
    std::error_code ignored;
    if (removes_them) fs::remove_all(path, ignored);
  }
  return highest;
}

// Slurm too changes to that folder, but where it cannot, it goes on in /tmp.
std::string job_script(const fs::path& folder) {
  return format("#!/bin/sh\ncd {} && exec {} build --slurm-job {}/\"$SLURM_ARRAY_TASK_ID\"\n",
                shell_quote(fs::current_path().native()), shell_quote(own_executable().native()),
                shell_quote(folder.native()));
}

Error lost_error(const Job& job, const std::string& how) {
  const auto log = try_read_file(job.log);
  const std::vector<std::string> lines = split_lines(trim(log.value_or("")));
  std::string hint = format("its log is {}", job.log);
  if (!log) hint = "it wrote no log; all nodes must see the project, the output and kernelwheel";
  if (contains(how, "OUT_OF_MEMORY")) hint = "raise slurm-memory; " + hint;
  if (contains(how, "TIMEOUT")) hint = "raise --time in slurm-options; " + hint;
  return Error(how, lines.empty() ? "" : hide_secrets(lines.back()), hint);
}

class SlurmExecutor final : public Executor {
 public:
  SlurmExecutor(const Run& run, const std::vector<Cell>& cells)
      : order_(run.order),
        settings_(run.order.settings()),
        cluster_(settings_.cluster),
        variables_(run.order.host()),
        folder_(run.work_dir),
        lock_(wait_for_other_run(folder_ / "lock")),
        slurm_("kernelwheel-" + sha256(fs::canonical(folder_).native()).hex().substr(0, 12), lock_,
               run.order.host()),
        arrays_(last_array(folder_, run.is_first_round)) {
    const unsigned compiles = settings_.jobs > 0 ? std::min(settings_.jobs, cpus()) : cpus();
    run.order.changed({{.text = std::to_string(compiles), .key = "jobs"}}, {"executor", "TMPDIR"})
        .add_to(variables_);
    std::vector<Work> works;
    for (const CellGroup& group : group_cells(cells)) {
      const Work whole{group.name, group.cell_names()};
      const bool is_spread =
          cluster_.spread > 1 && !cluster_.compile_shard &&
          std::ranges::any_of(group.cells, [](const Cell& cell) { return !cell.shared; });
      (is_spread ? after_shards_ : works).push_back(whole);
      for (std::size_t i = 1; is_spread && i <= cluster_.spread; ++i)
        works.push_back({whole.group, whole.cells, 0, Shard{i, cluster_.spread}.str()});
    }
    submit(works);
  }

  std::size_t task_count() const override { return 1; }

  void build(std::size_t /*task*/, Progress& progress) override {
    progress_ = &progress;
    for (const Job& job : jobs_) announce(job);
    while (!due_.empty() || !after_shards_.empty() || count_alive() > 0) {
      std::this_thread::sleep_for(pause);
      for (Job& job : jobs_) read_events(job);
      if (is_time_to_ask()) look_at_queue();
      finish_spread_groups();
      stop_at_time_limit();
      submit_due();
    }
    let_jobs_exit();
  }

 private:
  std::size_t count_alive() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(jobs_, [](const Job& job) { return !job.work.cells.empty(); }));
  }

  void announce(const Job& job) const {
    progress_->say(job.work.title(), format("submitted as job {}", job.id));
  }

  unsigned cpus() const {
    if (cluster_.cpus > 0) return cluster_.cpus;
    return settings_.jobs > 0 ? settings_.jobs : default_cpus;
  }

  std::vector<std::string> sbatch_options(const fs::path& folder, std::size_t count) const {
    std::vector<std::string> options = cluster_.sbatch_options;
    const std::string limit = cluster_.max_jobs > 0 ? format("%{}", cluster_.max_jobs) : "";
    // A job that Slurm itself ran again would repeat cells, and hide that it was lost.
    options.insert(options.end(),
                   {format("--array=0-{}{}", count - 1, limit), "--nodes=1", "--ntasks=1",
                    format("--cpus-per-task={}", cpus()), "--no-requeue",
                    format("--output={}/%a.log", replace_all(folder.native(), "%", "%%"))});
    const std::uint64_t memory = cluster_.memory.value_or(cpus() * default_memory_per_cpu);
    if (memory > 0) options.push_back(format("--mem={}M", ((memory - 1) >> 20U) + 1));
    return options;
  }

  void submit(const std::vector<Work>& works) {
    const fs::path folder = folder_ / std::to_string(++arrays_);
    for (std::size_t i = 0; i < works.size(); ++i) {
      write_job_cells(folder / std::to_string(i), works[i].cells);
      if (!works[i].shard.empty()) write_job_shard(folder / std::to_string(i), works[i].shard);
    }
    write_file(folder / "job.sh", job_script(folder));
    const std::string array =
        slurm_.submit(sbatch_options(folder, works.size()), folder / "job.sh", variables_);
    for (std::size_t i = 0; i < works.size(); ++i) {
      jobs_.push_back({works[i], format("{}_{}", array, i), folder / format("{}.log", i),
                       JobEventReader(folder / std::to_string(i))});
      if (progress_ != nullptr) announce(jobs_.back());
    }
  }

  void read_events(Job& job) {
    if (job.work.cells.empty()) return;
    // Where a cell is skipped, one that it would have served is built under its own name.
    for (const CellResult& result : job.events.replay(*progress_)) {
      std::erase(job.work.cells, result.cell);
      // What fails in a shard fails again in the last job, which reports it.
      if (job.work.shard.empty()) {
        progress_->end_cell(result);
      } else {
        progress_->withdraw(result.cell);
      }
    }
    if (job.events.refusal()) {
      fail(job.work, *job.events.refusal());
      job.work.cells.clear();
    }
    if (job.events.has_started()) progress_->withdraw(job.work.title());
  }

  // squeue is a burden to a large cluster's controller, so a long run asks seldom.
  bool is_time_to_ask() {
    const double now = stopwatch_.seconds();
    if (now < next_question_) return false;
    next_question_ = now + std::clamp(now / 20, 1.0, 30.0);
    return true;
  }

  void look_at_queue() {
    std::map<std::string, SlurmJobState> states;
    try {
      states = slurm_.states();
      is_silent_ = false;
    } catch (const Error& error) {
      // Jobs run on without their controller.
      if (!std::exchange(is_silent_, true))
        progress_->say("slurm", format("no answer, so still waiting: {}", error.cause()));
      return;
    }
    for (Job& job : jobs_) {
      // After the states, so that all that an ended job wrote is seen.
      read_events(job);
      if (job.work.cells.empty()) continue;
      const auto found = states.find(job.id);
      if (found == states.end()) {
        lose(job, format("job {} left the queue", job.id));
      } else if (const SlurmJobState& state = found->second; state.has_ended()) {
        lose(job, format("job {} ended as {}{}", job.id, state.state,
                         state.node.empty() ? "" : " on " + state.node));
      } else if (!job.events.has_started()) {
        show_waiting(job, state);
      }
    }
  }

  void show_waiting(Job& job, const SlurmJobState& state) {
    std::string text = "queued";
    if (!state.reason.empty() && state.reason != "None") text += format(" ({})", state.reason);
    if (!state.node.empty()) text = "starting on " + state.node;
    if (std::exchange(job.waiting, text) != text) progress_->begin_step(job.work.title(), text);
  }

  void lose(Job& job, const std::string& how) {
    Work work{job.work.group, std::exchange(job.work.cells, {}), job.work.losses + 1,
              job.work.shard};
    progress_->withdraw(work.title());
    for (const std::string& cell : work.cells) progress_->withdraw(cell);
    if (work.losses > cluster_.retries) return fail(work, lost_error(job, how));
    progress_->say(work.title(), format("{}; retry {} of {}", how, work.losses, cluster_.retries));
    due_.push_back(std::move(work));
  }

  void finish_spread_groups() {
    std::erase_if(after_shards_, [&](const Work& whole) {
      const auto is_its = [&](const Work& work) {
        return work.group == whole.group && !work.cells.empty();
      };
      if (std::ranges::any_of(jobs_, is_its, &Job::work) || std::ranges::any_of(due_, is_its))
        return false;
      due_.push_back(whole);
      return true;
    });
  }

  // Running jobs stop by themselves. Those that still wait are cancelled with this executor.
  void stop_at_time_limit() {
    constexpr std::int64_t grace = 15;
    if (!order_.is_out_of_time()) return;
    std::vector<Work> works = std::exchange(due_, {});
    std::ranges::move(std::exchange(after_shards_, {}), std::back_inserter(works));
    for (Job& job : jobs_) {
      if (!job.events.has_started() || order_.is_out_of_time(grace))
        works.push_back(std::exchange(job.work, {}));
    }
    for (const Work& work : works) {
      for (const std::string& cell : work.shard.empty() ? work.cells : std::vector<std::string>()) {
        CellResult result{.cell = cell};
        result.stop();
        progress_->end_cell(result);
      }
    }
  }

  void submit_due() {
    if (due_.empty()) return;
    // Slurm keeps the limit within one array only.
    const std::size_t alive = count_alive();
    if (cluster_.max_jobs > 0 && alive > 0 && alive + due_.size() > cluster_.max_jobs) return;
    const std::vector<Work> works = std::exchange(due_, {});
    try {
      submit(works);
    } catch (const Error& error) {
      for (const Work& work : works) fail(work, error);
    }
  }

  // Or the guard would cancel the last job in its final moment, and Slurm would record that.
  void let_jobs_exit() const {
    const auto runs = [](const auto& job) { return job.second.state == "RUNNING"; };
    try {
      for (int round = 0; round < 5 && !is_silent_ && std::ranges::any_of(slurm_.states(), runs);
           ++round)
        std::this_thread::sleep_for(pause * (round + 1));
    } catch (const Error&) {
      return;
    }
  }

  void fail(const Work& work, const Error& error) {
    if (!work.shard.empty())
      return progress_->say(work.title(),
                            format("{}; the last job compiles its share", error.what()));
    for (const std::string& cell : work.cells)
      progress_->end_cell({.cell = cell, .error = failure_of(cell, error)});
  }

  const Order& order_;
  const Settings& settings_;
  const ClusterSettings& cluster_;
  // With the order.
  Variables variables_;
  const fs::path folder_;
  const FileLock lock_;
  const SlurmJobs slurm_;
  std::uint64_t arrays_;
  Progress* progress_ = nullptr;

  std::vector<Job> jobs_;
  // Those that wait for their shards.
  std::vector<Work> after_shards_;
  std::vector<Work> due_;
  Stopwatch stopwatch_;
  double next_question_ = 1;
  bool is_silent_ = false;
};

}  // namespace

std::unique_ptr<Executor> slurm_executor(const Run& run, const std::vector<Cell>& cells) {
  if (const fs::path& out = run.order.settings().out; contains(out.native(), "\\")) {
    throw Error::usage(format("the folder {} cannot be used", out),
                       "sbatch takes the backslashes out of a log's path",
                       "choose another with --out");
  }
  return std::make_unique<SlurmExecutor>(run, cells);
}

}  // namespace kw
