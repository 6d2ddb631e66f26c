#include "matrix/report/report.h"

#include <sysexits.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json.h"
#include "base/secrets.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "matrix/report/repeated_compiles.h"
#include "model/plan/cell_groups.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;
using Status = CellResult::Status;
using Row = std::vector<std::string>;

// In the order of Status.
constexpr std::array<const char*, 6> status_names = {"built",   "up to date", "failed",
                                                     "skipped", "compiled",   "stopped"};
constexpr std::array<Colour, 6> status_colours = {Colour::green,  Colour::green, Colour::red,
                                                  Colour::yellow, Colour::green, Colour::yellow};

std::size_t status_index(Status status) {
  return static_cast<std::size_t>(status);
}

bool has_wheel(const CellResult& result) {
  return !result.error && !result.record.wheel.empty();
}

Row heading(Row names, bool colour) {
  for (std::string& name : names) name = paint(name, Colour::bold, colour);
  return names;
}

std::string torch_source(const Cell& cell) {
  if (!cell.torch) return "-";
  if (!cell.environment.empty()) return cell.environment;
  return cell.torch_index.empty() ? "the default index" : hide_secrets(cell.torch_index);
}

std::string or_dash(const std::string& text) {
  return text.empty() ? "-" : text;
}

// Relative to the working folder, where it lies below that.
std::string shown(const fs::path& path) {
  return is_within(path, fs::current_path()) ? path.lexically_relative(fs::current_path()) : path;
}

}  // namespace

Json cell_json(const Cell& cell) {
  std::vector<std::string> archs = collect(cell.gpu_archs, &GpuArch::str);
  return {{"name", cell.name()},
          {"variant", cell.variant()},
          {"python", cell.python.str()},
          {"torch", or_null(cell.torch ? cell.torch->str() : "")},
          {"toolkit", cell.toolkit.str()},
          {"cpu_arch", cpu_arch_name(cell.cpu)},
          {"gpu_arch", archs},
          {"gpu_arch_is_default", cell.gpu_archs_are_default},
          {"label", cell.label},
          {"platform", or_null(cell.settings.platform.value_or(""))},
          {"torch_index", or_null(hide_secrets(cell.torch_index))},
          {"env", or_null(cell.environment)},
          {"also_serves", cell.served_names()}};
}

std::string plan_text(const Plan& plan, bool colour) {
  std::vector<Row> rows = {heading({"cell", "label", "GPU architectures", "torch from"}, colour)};
  for (const Cell& cell : plan.cells) {
    rows.push_back(
        {cell.name(), or_dash(cell.label), or_dash(join(cell.gpu_archs, " ")), torch_source(cell)});
  }
  std::string text = format_table(rows);
  if (!plan.left_out.empty()) {
    rows = {heading({"left out", "why"}, colour)};
    for (const LeftOut& cell : plan.left_out) rows.push_back({cell.cell, cell.reason});
    text += "\n" + format_table(rows);
  }
  if (!plan.notes.empty()) text += "\n";
  for (const std::string& note : plan.notes) text += format("note: {}\n", note);
  return text;
}

std::string plan_json(const Plan& plan) {
  Json json = {{"schema", 1},
               {"cells", Json::array()},
               {"left_out", Json::array()},
               {"notes", plan.notes},
               {"warnings", plan.warnings}};
  for (const Cell& cell : plan.cells) json["cells"].push_back(cell_json(cell));
  for (const LeftOut& cell : plan.left_out)
    json["left_out"].push_back({{"name", cell.cell}, {"reason", cell.reason}});
  return dump_json(json);
}

std::string plan_warnings(const Plan& plan) {
  std::string text;
  for (const std::string& warning : plan.warnings) text += format("warning: {}\n", warning);
  return text;
}

std::string plan_remarks(const Plan& plan) {
  std::string text = plan_warnings(plan);
  for (const std::string& note : plan.notes) text += format("note: {}\n", note);
  for (const LeftOut& cell : plan.left_out)
    text += format("{}: left out, as {}\n", cell.cell, cell.reason);
  return text;
}

std::string github_disk_warnings(const Plan& plan) {
  // Each torch with its GPU libraries, and again its own libraries for each further Python.
  constexpr std::size_t promised = 14, for_torch = 3, for_cell = 2, for_toolkit = 3;
  std::string text;
  for (const CellGroup& group : group_cells(plan.cells)) {
    std::set<Version> torches;
    std::size_t gigabytes = for_toolkit;
    for (const Cell& cell : group.cells) {
      if (cell.torch && cell.toolkit.vendor.is_gpu())
        gigabytes += for_cell + (torches.insert(*cell.torch).second ? for_torch : 0);
    }
    if (gigabytes > promised)
      text += format(
          "warning: {} needs about {} GB of disk, and GitHub promises {}; the workflow of `init` "
          "frees more\n",
          group.name, gigabytes, promised);
  }
  return text;
}

// It has no "schema": GitHub would take that for an axis.
std::string github_matrix(const Plan& plan, unsigned shards) {
  constexpr std::size_t most_jobs = 256;
  const std::vector<CellGroup> groups = group_cells(plan.cells);
  const std::size_t count = groups.size() * std::max(shards, 1U);
  if (count == 0 || count > most_jobs) {
    throw Error::usage(format("GitHub cannot run a matrix of {} jobs", count),
                       format("it takes from 1 to {}", most_jobs),
                       shards > 1
                           ? "lower `spread`"
                           : "divide the plan with --shard, into no more parts than it has groups");
  }
  Json jobs = Json::array();
  for (const CellGroup& group : groups) {
    std::set<PythonVersion> pythons;
    std::set<Version> torches;
    std::set<std::string> variants;
    for (const Cell& cell : group.cells) {
      if (cell.torch) torches.insert(*cell.torch);
      variants.insert(cell.variant());
      pythons.insert(cell.python);
      for (const Cell& served : cell.also_serves) pythons.insert(served.python);
    }
    const Cell& cell = group.cells.front();
    Json job({{"group", group.name},
              {"cells", join(group.cell_names(), ",")},
              {"pythons", join(pythons, " ")},
              {"torch", join(torches, " ")},
              {"toolkit", cell.toolkit.str()},
              {"cpu_arch", cpu_arch_name(cell.cpu)},
              {"variant", variants.size() == 1 ? cell.variant() : cell.toolkit.label()}});
    if (shards == 0) jobs.push_back(job);
    for (unsigned shard = 1; shard <= shards; ++shard) {
      job["shard"] = shard;
      job["shards"] = shards;
      jobs.push_back(job);
    }
  }
  return Json{{"include", jobs}}.dump() + "\n";
}

std::string results_text(const std::vector<CellResult>& results, double seconds, bool colour) {
  if (results.empty()) return "this shard has no cell to build\n";
  std::vector<Row> rows = {
      heading({"cell", "result", "wheel", "size", "time", "compiles shared"}, colour)};
  std::array<unsigned, status_names.size()> counts{};
  for (const CellResult& result : results) {
    const std::size_t status = status_index(result.status);
    const CompileTally& compiles = result.record.compiles;
    ++counts.at(status);
    rows.push_back({result.cell, paint(status_names.at(status), status_colours.at(status), colour),
                    has_wheel(result) ? result.record.wheel : "-",
                    has_wheel(result) ? format_size(result.record.wheel_size) : "-",
                    format_duration(result.seconds),
                    !result.record.built_by.empty() ? "the wheel of " + result.record.built_by
                    : compiles.units.empty()
                        ? "-"
                        : format("{} of {}", compiles.shared, compiles.units.size())});
  }
  std::vector<std::string> totals;
  for (std::size_t status = 0; status < counts.size(); ++status) {
    if (counts.at(status) > 0)
      totals.push_back(format("{} {}", counts.at(status), status_names.at(status)));
  }
  return format("{}{}\n{} in {}; each cell's files are in {}\n", format_table(rows),
                repeated_compiles_text(results) + across_torch_text(results), join(totals, ", "),
                format_duration(seconds), shown(results.at(0).folder.parent_path() / "CELL"));
}

int exit_code_of(const std::vector<CellResult>& results) {
  const auto any = [&](Status status) {
    return std::ranges::count(results, status, &CellResult::status) > 0;
  };
  return any(Status::failed) ? 1 : any(Status::stopped) ? EX_TEMPFAIL : 0;
}

std::string results_json(const std::vector<CellResult>& results, double seconds) {
  Json json = {{"schema", 1},
               {"ok", exit_code_of(results) == 0},
               {"seconds", seconds},
               {"cells", Json::array()}};
  for (const CellResult& result : results) {
    const BuildRecord& record = result.record;
    const auto& error = result.error;
    json["cells"].push_back(
        {{"name", result.cell},
         {"status", replace_all(status_names.at(status_index(result.status)), " ", "-")},
         {"wheel", !has_wheel(result) ? Json() : Json((result.folder / record.wheel).native())},
         {"size", !has_wheel(result) ? Json() : Json(record.wheel_size)},
         {"built_by", or_null(record.built_by)},
         {"seconds", result.seconds},
         {"compiles",
          {{"compiled", record.compiles.compiled},
           {"shared", record.compiles.shared},
           {"uncached", record.compiles.uncached}}},
         {"warnings", record.warnings},
         {"error",
          error
              ? Json{{"message", error->what()}, {"cause", error->cause()}, {"hint", error->hint()}}
              : Json()},
         {"log", result.status == Status::skipped ? Json()
                                                  : Json((result.folder / result.log).native())}});
  }
  return dump_json(json);
}

}  // namespace kw
