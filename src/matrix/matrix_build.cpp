#include "matrix/matrix_build.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/terminal.h"
#include "base/text.h"
#include "matrix/cell/cell_build.h"
#include "matrix/report/report.h"
#include "matrix/report/settings_summary.h"
#include "matrix/run/container/container_cells.h"
#include "matrix/work_folder.h"

namespace kw {
namespace {

// The project is staged, so its own path is free; these folders end up on command lines.
void require_usable_path(const fs::path& folder, const char* key, const std::vector<Cell>& cells) {
  const bool has_torch =
      std::ranges::any_of(cells, [](const Cell& cell) { return cell.torch.has_value(); });
  const auto refuse = [&](const char* cause) {
    return Error::usage(format("the folder {} cannot be used", folder), cause,
                        format("choose another with --{}", key));
  };
  if (contains(folder.native(), ":"))
    throw refuse("PATH cannot hold a folder with a colon in its name");
  if (has_torch && folder.native().find_first_of(" \t$'\"") != std::string::npos) {
    throw refuse(
        "torch's cpp_extension writes it into ninja files unquoted, so it cannot hold a space, a "
        "quote or $");
  }
}

}  // namespace

std::vector<CellResult> build_matrix(const PlannedProject& planned, bool force,
                                     const OuterRun* outer) {
  // A container's run has only what the run outside has printed already.
  if (!own_variable("KERNELWHEEL_CONTAINER_IMAGE"))
    print(Stream::err, summarise_settings(planned.config(), planned.plan().cells));
  const Settings& settings = planned.config().settings();
  std::vector<LeftOut> skipped;
  std::vector<Cell> here;
  std::vector<Cell> contained;
  for (const Cell& cell : planned.plan().cells)
    (cell.settings.container.is_wanted() ? contained : here).push_back(cell);
  ContainerCells containers(contained, planned.is_sdist() ? fs::current_path() : planned.origin());
  require_usable_path(settings.work_folder(), "work-dir", planned.plan().cells);

  const WorkFolder work(
      settings, outer != nullptr ? outer->snapshot.origin : fs::canonical(planned.origin()));
  std::optional<Scratch> snapshot_folder;
  const Snapshot source =
      outer != nullptr
          ? outer->snapshot
          : Snapshot::take(planned, snapshot_folder.emplace(work.path()).path(), {work.path()});
  Staging staging(source, settings, here.size(), work.path());

  std::vector<EquippedCell> cells;
  if (!here.empty()) cells = equip_cells(here, skipped);
  print(Stream::err, plan_remarks(planned.plan()));
  for (const LeftOut& cell : skipped)
    print(Stream::err, format("{}: skipped, as {}\n", cell.cell, cell.reason));

  const unsigned jobs = settings.jobs > 0 ? settings.jobs : cpu_count();
  const std::size_t count = cells.size() + contained.size();
  Progress progress(count, outer != nullptr ? outer->listener : nullptr);
  const Run run{planned,     source, staging, settings.cache_folder(),
                work.path(), jobs,   force,   progress};
  containers.begin(run);
  std::vector<CellResult> results(count);
  // More cells than jobs, since a cell mostly waits for compiles that another has begun. The
  // launcher keeps the compiles themselves within `jobs`.
  parallel_for(count, std::min(2 * jobs, 8U), [&](std::size_t i) {
    results[i] = i < cells.size() ? build_cell(run, cells[i])
                                  : containers.build(run, containers.cells()[i - cells.size()]);
    progress.end_cell(results[i]);
  });
  std::ranges::stable_sort(results, {}, [&](const CellResult& result) {
    return std::ranges::find(planned.plan().cells, result.cell, &Cell::name);
  });
  for (const LeftOut& cell : skipped) {
    results.push_back({.cell = cell.cell,
                       .status = CellResult::Status::skipped,
                       .folder = settings.out / cell.cell,
                       .error = Error(cell.reason)});
  }
  return results;
}

}  // namespace kw
