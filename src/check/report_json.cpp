#include "base/json.h"
#include "check/report.h"
#include "model/finding_json.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

Json list_of(const auto& items, const auto& describe) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(describe(item));
  return list;
}

Json describe_gpu(const GpuVerdict& verdict) {
  const Coverage& coverage = verdict.coverage;
  const bool has_driver = coverage.driver != 0 && !coverage.driver_is_newer;
  return {{"arch", verdict.gpu.arch.str()},
          {"names", verdict.gpu.names},
          {"support", support_name(coverage.support)},
          {"driver", has_driver ? Json(coverage.driver) : Json()},
          {"requested", verdict.requested},
          {"short_libraries", verdict.short_libraries}};
}

Json describe_size(const TargetSize& part) {
  return {{"target", part.target}, {"size", part.size}, {"compressed_size", part.compressed_size}};
}

Json describe_unit(const UnitReport& unit) {
  return {{"name", unit.name}, {"has_kernels", unit.has_kernels}, {"targets", unit.targets}};
}

Json describe_load(const LoadVerdict& verdict) {
  const auto describe_step = [](const auto& step) -> Json {
    return {{"file", step.first}, {"global", step.second}};
  };
  return {{"ok", verdict.fault.empty()},
          {"fault", or_null(verdict.fault)},
          {"after", list_of(verdict.after, describe_step)}};
}

Json describe_findings(const Findings& findings) {
  Json list = findings_as_json(findings);
  for (std::size_t i = 0; i < findings.size(); ++i) list[i]["likewise"] = findings[i].likewise;
  return list;
}

Json library_json(const LibraryReport& library) {
  return {{"member", library.member},
          {"size", library.size},
          {"compressed_size", library.compressed_size},
          {"targets", library.targets},
          {"target_sizes", list_of(library.sizes, describe_size)},
          {"units", list_of(library.units, describe_unit)},
          {"load", library.load ? describe_load(*library.load) : Json()}};
}

Json describe_merged_cell(const MergedCell& cell) {
  return {{"python", or_null(cell.python ? cell.python->str() : "")},
          {"torch", or_null(cell.torch ? cell.torch->str() : "")}};
}

}  // namespace

std::string render_reports_as_json(const std::vector<WheelReport>& reports, bool strict) {
  const auto describe_wheel = [&](const WheelReport& report) -> Json {
    return {
        {"file", report.file.native()},
        {"ok", report.ok(strict)},
        {"findings", describe_findings(report.findings)},
        {"ignored", report.ignored},
        {"gpus", list_of(report.gpus, describe_gpu)},
        {"oldest_torch", report.oldest_torch ? Json(report.oldest_torch->str()) : Json()},
        {"merged", report.merged ? list_of(report.merged->cells, describe_merged_cell) : Json()},
        {"size", report.size},
        {"compressed_size", report.compressed_size},
        {"target_sizes", list_of(report.sizes, describe_size)},
        {"libraries", list_of(report.libraries, library_json)}};
  };
  const Json document = {{"schema", 1}, {"wheels", list_of(reports, describe_wheel)}};
  // Names from a wheel need not be valid UTF-8.
  return dump_json(document);
}

}  // namespace kw
