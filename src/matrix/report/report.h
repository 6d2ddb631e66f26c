// A plan and a run's results, as text for people and as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "matrix/cell/cell_result.h"
#include "model/plan/plan.h"

namespace kw {

std::string plan_text(const Plan& plan, bool colour);
std::string plan_json(const Plan& plan);
// Its notes and the cells that it leaves out, a line each, for stderr.
std::string plan_remarks(const Plan& plan);
// Only those about settings that have no effect.
std::string plan_warnings(const Plan& plan);
// One line for `strategy.matrix` of GitHub Actions, with a job for each group of cells.
// With `shards`, each group has that many jobs.
std::string github_matrix(const Plan& plan, unsigned shards = 0);
std::string github_disk_warnings(const Plan& plan);

// 1 if a cell failed, or else 75 if the time limit stopped one.
int exit_code_of(const std::vector<CellResult>& results);

std::string results_text(const std::vector<CellResult>& results, double seconds, bool colour);
std::string results_json(const std::vector<CellResult>& results, double seconds);

nlohmann::ordered_json cell_json(const Cell& cell);

}  // namespace kw
