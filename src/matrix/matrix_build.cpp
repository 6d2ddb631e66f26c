#include "matrix/matrix_build.h"

#include <algorithm>
#include <cmath>

#include "base/terminal.h"
#include "base/text.h"
#include "compile/cache/transfer.h"
#include "compile/request/settings.h"
#include "matrix/cell/cell_tools.h"
#include "matrix/cell/compile_shard.h"
#include "matrix/report/report.h"
#include "matrix/report/settings_summary.h"
#include "matrix/rounds.h"
#include "matrix/run/executor.h"
#include "matrix/run/job_files.h"
#include "matrix/work_folder.h"

namespace kw {
namespace {

// The project is staged, so its own path is free; this folder ends up on command lines.
void require_usable_work_folder(const Order& order) {
  const fs::path folder = order.settings().work_folder();
  const bool has_torch =
      std::ranges::any_of(order.cells, [](const Cell& cell) { return cell.torch.has_value(); });
  const auto refuse = [&](const char* cause) {
    return Error::usage(format("the folder {} cannot be used", folder), cause,
                        "choose another with --work-dir");
  };
  if (contains(folder.native(), ":"))
    throw refuse("PATH cannot hold a folder with a colon in its name");
  if (has_torch && folder.native().find_first_of(" \t$'\"") != std::string::npos) {
    throw refuse(
        "torch's cpp_extension writes it into ninja files unquoted, so it cannot hold a space, a "
        "quote or $");
  }
}

bool is_contained(const Cell& cell) {
  return cell.settings.container.is_wanted();
}

bool is_for_slurm(const Order& order) {
  return order.settings().cluster.executor == ClusterSettings::Executor::slurm;
}

std::vector<std::unique_ptr<Executor>> choose_executors(const Run& run) {
  std::vector<std::unique_ptr<Executor>> executors;
  if (is_for_slurm(run.order)) {
    executors.push_back(slurm_executor(run, run.order.cells));
    return executors;
  }
  std::vector<Cell> here;
  std::vector<Cell> contained;
  for (const Cell& cell : run.order.cells) (is_contained(cell) ? contained : here).push_back(cell);
  executors.push_back(container_executor(run, contained));
  executors.insert(executors.begin(), local_executor(run, here));
  return executors;
}

std::vector<CellResult> execute(const Run& run, ProgressListener* listener) {
  const std::vector<std::unique_ptr<Executor>> executors = choose_executors(run);
  std::vector<std::pair<Executor*, std::size_t>> tasks;
  std::vector<CellResult> skipped;
  for (const auto& executor : executors) {
    for (std::size_t i = 0; i < executor->task_count(); ++i) tasks.emplace_back(executor.get(), i);
    std::ranges::move(executor->skipped(), std::back_inserter(skipped));
  }
  for (const CellResult& result : skipped)
    print(Stream::err, format("{}: skipped, as {}\n", result.cell, result.error->what()));
  Progress progress(is_for_slurm(run.order) ? run.order.cells.size() : tasks.size(), listener);
  // More cells than jobs, since a cell mostly waits for compiles that another has begun. The
  // launcher keeps the compiles themselves within `jobs`.
  parallel_for(tasks.size(), std::min(4 * run.jobs(), 8U),
               [&](std::size_t i) { tasks[i].first->build(tasks[i].second, progress); });

  std::vector<CellResult> results = progress.take_results();
  for (const CellResult& result : skipped) {
    if (listener != nullptr) listener->ended(result);
    results.push_back(result);
  }
  for (CellResult& result : results) {
    result.folder = run.order.settings().out / result.cell;
    if (const auto& shard = run.order.settings().cluster.compile_shard)
      result.log = shard_log_name(*shard);
  }
  return results;
}

std::vector<CellResult> execute_in_rounds(const Run& whole) {
  Rounds rounds(whole.order);
  Run run = whole;
  run.order.cells = rounds.next();
  // A tool that a later round lacks is missed now, not after the first has compiled.
  if (run.order.cells.size() < whole.order.cells.size() && !is_for_slurm(whole.order)) {
    std::vector<Cell> here = whole.order.cells;
    std::erase_if(here, is_contained);
    equip_cells(here);
  }
  // Only a wheel could tell whether the other cells must compile.
  if (run.order.settings().cluster.compile_shard) return execute(run, nullptr);
  while (!run.order.cells.empty()) {
    rounds.add(run.order.cells, execute(run, nullptr));
    run.order.cells = rounds.next();
    run.is_first_round = false;
  }
  return rounds.results();
}

void require_some_cell(const std::vector<CellResult>& results) {
  const auto is_skipped = [](const CellResult& one) {
    return one.status == CellResult::Status::skipped;
  };
  if (!std::ranges::all_of(results, is_skipped)) return;
  for (const CellResult& result : results) {
    if (result.error->kind() == Error::Kind::missing_python) continue;
    throw Error::usage("there is no cell to build",
                       format("{}, which the plan lacks", result.error->what()),
                       "name that cell's Python, torch, toolkit and CPU");
  }
  throw Error("there is no cell to build", "none of the Pythons is installed",
              "install one of them");
}

}  // namespace

std::vector<CellResult> build_matrix(const PlannedProject& planned, const Plan& plan, bool force) {
  Run run{.order = {planned.project(), planned.config(), plan.cells, force,
                    planned.is_sdist() ? fs::current_path() : planned.origin()}};
  print(Stream::err, summarise_settings(planned.config(), plan.cells) + plan_remarks(plan));
  const ClusterSettings& cluster = run.order.settings().cluster;
  if (cluster.time_limit > 0)
    run.order.deadline = std::time(nullptr) + std::llround(std::min(cluster.time_limit, 1e9));
  if (cluster.compile_shard || (cluster.spread > 1 && is_for_slurm(run.order))) {
    if (!std::ranges::all_of(plan.cells, [](const Cell& cell) { return cell.settings.cache; }))
      throw Error::usage("shards compile into the cache, and that is off", {},
                         "leave out --no-cache");
    read_compile_times(cluster.compile_times);
  }
  cc::note_start_of_run(cc::store_folder(run.cache_dir()));
  std::optional<WorkFolder> work;
  if (is_for_slurm(run.order)) {
    run.work_dir = run.order.settings().out / ".slurm";
  } else {
    require_usable_work_folder(run.order);
    run.work_dir = work.emplace(run.order.settings(), fs::canonical(planned.origin())).path();
  }
  const Scratch snapshot_folder(run.work_dir);
  run.order.source = Snapshot::take(planned, snapshot_folder.path(), {run.work_dir});
  run.order.project.config_file = planned.save_config(run.order.source.folder / "config");
  std::vector<CellResult> results = execute_in_rounds(run);
  // An image without a cell's Python is no fault of this machine's.
  if (std::ranges::none_of(plan.cells, is_contained)) require_some_cell(results);
  return results;
}

std::vector<CellResult> build_job(const fs::path& stem, const Host& host) {
  const std::vector<std::string> names = read_job_cells(stem);
  JobEventWriter events(stem);
  try {
    Run run{.order = Order::take_from(host)};
    std::erase_if(run.order.cells,
                  [&](const Cell& cell) { return std::ranges::count(names, cell.name()) == 0; });
    if (const std::string shard = read_job_shard(stem); !shard.empty())
      run.order = run.order.changed({{.text = shard, .key = "compile-shard", .origin = "spread"}});
    // Many clusters give each job a TMPDIR of its own.
    if (const auto temp = host.get("TMPDIR");
        temp && host.get("SLURM_ARRAY_TASK_ID") && !run.order.config.has_flag("temp-dir"))
      run.order = run.order.changed({{.text = *temp, .key = "temp-dir", .origin = "TMPDIR"}});
    require_usable_work_folder(run.order);
    const WorkFolder work(run.order.settings(), run.order.source.origin);
    run.work_dir = work.path();
    return execute(run, &events);
  } catch (const Error& error) {
    events.refused(error);
    throw;
  }
}

}  // namespace kw
