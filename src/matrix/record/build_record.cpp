#include "matrix/record/build_record.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/program.h"
#include "base/read_json.h"
#include "base/secrets.h"
#include "base/text.h"
#include "matrix/report/report.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

// The project's switches as they were typed, without what looks like a secret.
std::map<std::string, std::string> switches_of(const Cell& cell) {
  std::map<std::string, std::string> switches;
  for (const auto& [name, value] : cell.settings.environment)
    switches[name] = shown_value(name, value);
  return switches;
}

std::string build_info(const Cell& cell, const BuildRecord& record) {
  std::string text =
      format("python={}\ntorch={}\ntorch_cuda={}\ncuda_available={}\nindex_url={}\nplatform={}\n",
             record.tools.at("python"), cell.torch ? record.packages.at("torch") : "None",
             record.torch_cuda.empty() ? "None" : record.torch_cuda,
             record.cuda_available ? "True" : "False", record.index_url, record.platform);
  text += format("toolkit={}\ngpu_arch={}\n", cell.toolkit, join(cell.gpu_archs, ";"));
  for (const auto& [name, value] : switches_of(cell))
    text += format("{}={}\n", name, replace_all(value, "\n", "\\n"));
  return text;
}

std::string text_or_empty(const Json& object, const char* key) {
  return object.value(key, Json()).is_null() ? "" : object.at(key).get<std::string>();
}

double to_milliseconds(double seconds) {
  return std::round(seconds * 1000) / 1000;
}

}  // namespace

Json record_json(const BuildRecord& record) {
  Json json = {{"index_url", record.index_url},
               {"inputs", record.inputs},
               {"tools", record.tools},
               {"packages", record.packages},
               {"toolchain", Json::object()},
               {"wheel",
                {{"file", record.wheel},
                 {"size", record.wheel_size},
                 {"sha256", record.wheel_sha256},
                 {"platform", record.platform},
                 {"oldest_torch", or_null(record.oldest_torch)},
                 {"built_by", or_null(record.built_by)}}},
               {"torch_overrides", record.torch_overrides},
               {"deferred_tests", record.deferred_tests},
               {"has_test_command", record.has_test_command},
               {"warnings", record.warnings},
               {"started", record.started},
               {"steps", Json::array()},
               {"compiles", Json::array()}};
  for (const auto& [role, packages] : record.toolchain) {
    for (const CondaPackage& package : packages) {
      json["toolchain"][role].push_back({{"name", package.name},
                                         {"version", package.version},
                                         {"build", package.build},
                                         {"subdir", package.subdir},
                                         {"file", package.file},
                                         {"sha256", package.sha256},
                                         {"size", package.size}});
    }
  }
  for (const auto& [name, seconds] : record.step_seconds)
    json["steps"].push_back({{"name", name}, {"seconds", to_milliseconds(seconds)}});
  for (const CompiledUnit& unit : record.compiles.units) {
    Json steps = Json::array();
    for (const StepRun& step : unit.steps)
      steps.push_back({{"name", step.name},
                       {"start", to_milliseconds(step.start)},
                       {"seconds", to_milliseconds(step.seconds)},
                       {"memory", step.peak_memory}});
    json["compiles"].push_back({{"source", unit.source.native()},
                                {"outcome", outcome_name(unit.outcome)},
                                {"reason", unit.reason},
                                {"seconds", to_milliseconds(unit.seconds)},
                                {"steps", steps}});
  }
  return json;
}

BuildRecord record_of(const Json& json) {
  const Json& wheel = json.at("wheel");
  BuildRecord record{.inputs = json.at("inputs").get<Inputs>(),
                     .tools = json.at("tools").get<Inputs>(),
                     .packages = json.at("packages").get<Inputs>(),
                     .wheel = wheel.at("file"),
                     .wheel_size = whole_number(wheel.at("size")),
                     .wheel_sha256 = wheel.at("sha256"),
                     .platform = wheel.at("platform"),
                     .warnings = json.at("warnings").get<std::vector<std::string>>(),
                     .started = whole_number_as<std::int64_t>(json.at("started"))};
  record.oldest_torch = text_or_empty(wheel, "oldest_torch");
  record.built_by = text_or_empty(wheel, "built_by");
  record.torch_overrides = json.value("torch_overrides", std::vector<std::string>());
  record.deferred_tests = json.value("deferred_tests", false);
  record.has_test_command = json.value("has_test_command", false);
  const Json toolchain = json.value("toolchain", Json::object());
  for (const auto& [role, packages] : toolchain.items()) {
    for (const Json& package : packages)
      record.toolchain[role].push_back(CondaPackage::of(package, "file"));
  }
  for (const Json& step : json.at("steps"))
    record.step_seconds.emplace_back(step.at("name"), step.at("seconds"));
  for (const Json& unit : json.at("compiles")) {
    std::vector<StepRun> steps;
    for (const Json& step : unit.value("steps", Json::array()))
      steps.push_back(
          {step.at("name"), step.at("start"), step.at("seconds"), whole_number(step.at("memory"))});
    record.compiles.add({.source = unit.at("source").get<std::string>(),
                         .outcome = outcome_named(unit.at("outcome").get<std::string>()),
                         .reason = unit.at("reason"),
                         .seconds = unit.at("seconds"),
                         .steps = std::move(steps)});
  }
  return record;
}

void write_record(const fs::path& folder, const Cell& cell, const BuildRecord& record) {
  Json json = {{"schema", 1},
               {"kernelwheel", own_version()},
               {"cell", cell_json(cell)},
               {"environment", switches_of(cell)}};
  json.update(record_json(record));
  write_file(folder / build_info_name, build_info(cell, record));
  write_file(folder / record_name, dump_json(json));
}

void add_to_record(const fs::path& folder, const TestRun& run) {
  std::vector<TestRun> runs = read_record(folder / record_name).summary.tests;
  add_test_run(run, runs);
  Json json = parse_json(read_file(folder / record_name));
  json["tests"] = test_runs_json(runs);
  write_file(folder / record_name, dump_json(json));
}

StoredRecord read_record(const fs::path& file) {
  try {
    const Json json = parse_json(read_file(file));
    if (json.at("schema") != 1) throw Error("a later kernelwheel wrote it, in a newer format");
    const BuildRecord build = record_of(json);
    const Json& cell = json.at("cell");
    BuildSummary summary{.times = {cell.at("name"), build.started, build.step_seconds},
                         .wheel = build.wheel,
                         .wheel_sha256 = build.wheel_sha256,
                         .source_digest = json.at("inputs").value("source", ""),
                         .variant = cell.at("variant"),
                         .toolkit = Toolkit::parse(cell.at("toolkit").get<std::string>()),
                         .gpu_archs_are_default = cell.at("gpu_arch_is_default"),
                         .also_serves = cell.value("also_serves", std::vector<std::string>()),
                         .torch_index = text_or_empty(cell, "torch_index"),
                         .deferred_tests = build.deferred_tests,
                         .has_test_command = build.has_test_command,
                         .tests = test_runs_of(json.value("tests", Json::array()))};
    if (!cell.at("torch").is_null())
      summary.torch = Version::parse(cell.at("torch").get<std::string>());
    for (const Json& arch : cell.at("gpu_arch"))
      summary.gpu_archs.push_back(GpuArch::parse(arch.get<std::string>()));
    return {build, summary};
  } catch (const Json::exception& error) {
    throw Error(format("it is damaged: {}", error.what()));
  }
}

std::optional<BuildSummary> read_build_summary(const fs::path& folder) {
  const fs::path path = folder / record_name;
  if (!is_file(path)) {
    const bool is_cell = matches_glob("cp3[0-9]*-*-*", folder.filename());
    if (!is_cell || !is_file(folder / log_name)) return std::nullopt;
    return BuildSummary{.times = {folder.filename()}};
  }
  try {
    return read_record(path).summary;
  } catch (const Error& error) {
    throw Error(format("{} cannot be read", path), error.summary(), "build that cell again");
  }
}

}  // namespace kw
