// Where cells are built: on this machine, in containers or on Slurm.
#pragma once

#include <memory>

#include "base/parallel.h"
#include "matrix/cell/cell_result.h"
#include "matrix/report/progress.h"
#include "matrix/run/order.h"

namespace kw {

// What the cells of one run share.
struct Run {
  Order order;
  // The project's part of the work folder; for Slurm, a folder that all nodes see.
  fs::path work_dir;
  // A later round keeps what the first has made.
  bool is_first_round = true;

  fs::path cache_dir() const { return order.settings().cache_folder(); }
  unsigned jobs() const { return order.settings().jobs > 0 ? order.settings().jobs : cpu_count(); }
};

class Executor {
 public:
  virtual ~Executor() = default;

  // Tasks run side by side, each on a thread of its own.
  virtual std::size_t task_count() const = 0;
  // Builds that task's cells, and ends each through `progress`. A failure is not thrown.
  virtual void build(std::size_t task, Progress& progress) = 0;
  // The cells that it found it cannot build, and may leave out.
  virtual std::vector<CellResult> skipped() const { return {}; }
};

// Each takes some of the run's cells, and throws if they cannot be built. They are called while the
// process has one thread.
std::unique_ptr<Executor> local_executor(const Run& run, const std::vector<Cell>& cells);
std::unique_ptr<Executor> container_executor(const Run& run, const std::vector<Cell>& cells);
std::unique_ptr<Executor> slurm_executor(const Run& run, const std::vector<Cell>& cells);

}  // namespace kw
