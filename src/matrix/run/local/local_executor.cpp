// Builds cells in this process.
#include "matrix/cell/cell_build.h"

namespace kw {
namespace {

class LocalExecutor final : public Executor {
 public:
  LocalExecutor(const Run& run, const std::vector<Cell>& cells)
      : run_(run),
        staging_(run.order.source, run.order.settings(), cells.size(), run.work_dir),
        equipment_(equip_cells(cells)) {}

  std::size_t task_count() const override { return equipment_.cells.size(); }
  void build(std::size_t task, Progress& progress) override {
    progress.end_cell(build_cell({run_, staging_, progress}, equipment_.cells[task]));
  }
  std::vector<CellResult> skipped() const override {
    std::vector<CellResult> results;
    results.reserve(equipment_.skipped.size());
    for (const auto& [cell, reason] : equipment_.skipped)
      results.push_back({.cell = cell, .status = CellResult::Status::skipped, .error = reason});
    return results;
  }

 private:
  const Run& run_;
  Staging staging_;
  Equipment equipment_;
};

}  // namespace

std::unique_ptr<Executor> local_executor(const Run& run, const std::vector<Cell>& cells) {
  return std::make_unique<LocalExecutor>(run, cells);
}

}  // namespace kw
