#include "matrix/record/read_summary.h"

#include <nlohmann/json.hpp>

#include "base/read_json.h"
#include "base/text.h"
#include "matrix/record/build_record.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

BuildSummary summary_of(const Json& record) {
  if (record.at("schema") != 1) throw Error("a later kernelwheel wrote it");
  const Json& cell = record.at("cell");
  BuildSummary summary{
      .times = {cell.at("name"), whole_number_as<std::int64_t>(record.at("started"))},
      .wheel = record.at("wheel").at("file"),
      .wheel_sha256 = record.at("wheel").at("sha256"),
      .source_digest = record.at("inputs").value("source", ""),
      .variant = cell.at("variant"),
      .toolkit = Toolkit::parse(cell.at("toolkit").get<std::string>()),
      .gpu_archs_are_default = cell.at("gpu_arch_is_default")};
  if (!cell.at("torch").is_null())
    summary.torch = Version::parse(cell.at("torch").get<std::string>());
  for (const Json& arch : cell.at("gpu_arch"))
    summary.gpu_archs.push_back(GpuArch::parse(arch.get<std::string>()));
  for (const Json& step : record.at("steps"))
    summary.times.step_seconds.emplace_back(step.at("name"), step.at("seconds"));
  return summary;
}

}  // namespace

std::optional<BuildSummary> read_build_summary(const fs::path& folder) {
  const fs::path path = folder / record_name;
  if (!is_file(path)) {
    const bool is_cell = matches_glob("cp3[0-9]*-*-*", folder.filename());
    if (!is_cell || !is_file(folder / log_name)) return std::nullopt;
    return BuildSummary{.times = {folder.filename()}};
  }
  try {
    return summary_of(parse_json(read_file(path)));
  } catch (const std::exception& error) {
    throw Error(format("{} cannot be read", path), error.what(), "build that cell again");
  }
}

}  // namespace kw
