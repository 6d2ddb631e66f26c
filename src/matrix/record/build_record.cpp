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

double to_milliseconds(double seconds) {
  return std::round(seconds * 1000) / 1000;
}

}  // namespace

void write_record(const fs::path& folder, const Cell& cell, const BuildRecord& record) {
  Json json = {{"schema", 1},
               {"kernelwheel", own_version()},
               {"cell", cell_json(cell)},
               {"environment", switches_of(cell)},
               {"index_url", record.index_url},
               {"inputs", record.inputs},
               {"tools", record.tools},
               {"packages", record.packages},
               {"toolchain", Json::object()},
               {"wheel",
                {{"file", record.wheel},
                 {"size", record.wheel_size},
                 {"sha256", record.wheel_sha256},
                 {"platform", record.platform}}},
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
    json["compiles"].push_back({{"source", unit.source.native()},
                                {"outcome", outcome_name(unit.outcome)},
                                {"reason", unit.reason},
                                {"seconds", to_milliseconds(unit.seconds)}});
  }
  write_file(folder / build_info_name, build_info(cell, record));
  write_file(folder / record_name, dump_json(json));
}

std::optional<BuildRecord> read_record(const fs::path& folder) {
  try {
    const Json json = parse_json(try_read_file(folder / record_name).value_or(""));
    if (json.at("schema") != 1) return std::nullopt;
    const Json& wheel = json.at("wheel");
    return BuildRecord{.inputs = json.at("inputs").get<Inputs>(),
                       .wheel = wheel.at("file").get<std::string>(),
                       .wheel_size = whole_number(wheel.at("size")),
                       .wheel_sha256 = wheel.at("sha256").get<std::string>(),
                       .platform = wheel.at("platform").get<std::string>(),
                       .warnings = json.at("warnings").get<std::vector<std::string>>()};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace kw
