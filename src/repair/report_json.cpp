#include <nlohmann/json.hpp>

#include "base/json.h"
#include "repair/report.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

constexpr int schema_number = 1;

const char* source_name(LibrarySource source) {
  switch (source) {
    case LibrarySource::system:
      return "system";
    case LibrarySource::wheel:
      return "wheel";
    case LibrarySource::bundled:
      return "bundled";
    case LibrarySource::provided:
      return "provided";
    case LibrarySource::excluded:
      return "excluded";
    case LibrarySource::python:
      return "python";
    case LibrarySource::missing:
      break;
  }
  return "missing";
}

Json to_json(const std::vector<LibraryDecision>& libraries) {
  Json list = Json::array();
  for (const LibraryDecision& library : libraries) {
    list.push_back({{"name", library.name},
                    {"source", source_name(library.source)},
                    {"reason", reason_for(library)},
                    {"provider", or_null(library.provider)},
                    {"path", or_null(library.file)},
                    {"member", or_null(library.member)},
                    {"folders", library.folders},
                    {"needed_by", library.needed_by},
                    {"rebound", library.rebound},
                    {"opened_by_name", library.is_opened}});
  }
  return list;
}

std::string document(const Json& wheels, const Json& fields = Json::object()) {
  Json all = {{"schema", schema_number}};
  all.update(fields);
  all["wheels"] = wheels;
  return dump_json(all);
}

}  // namespace

std::string repairs_as_json(const std::vector<RepairReport>& reports, bool dry_run) {
  Json wheels = Json::array();
  for (const RepairReport& report : reports) {
    Json changed = Json::array();
    for (const auto& [member, changes] : report.changed) {
      changed.push_back({{"member", member},
                         {"run_path", changes.run_path ? Json(*changes.run_path) : Json()},
                         {"renamed", changes.renamed_libraries},
                         {"removed", changes.removed_libraries},
                         {"stripped", changes.strip}});
    }
    wheels.push_back({{"file", report.input.native()},
                      {"output", report.output.native()},
                      {"platform_tags", report.platform_tags},
                      {"tag_limits", report.tag_limits},
                      {"libraries", to_json(report.libraries)},
                      {"changed", changed},
                      {"warnings", report.warnings}});
  }
  return document(wheels, {{"dry_run", dry_run}});
}

std::string retags_as_json(const std::vector<RepairReport>& reports) {
  Json wheels = Json::array();
  for (const RepairReport& report : reports) {
    wheels.push_back({{"file", report.input.native()},
                      {"output", report.output.native()},
                      {"version", WheelName::parse(report.output.filename().native()).version},
                      {"warnings", report.warnings}});
  }
  return document(wheels);
}

std::string shows_as_json(const std::vector<ShowReport>& reports) {
  Json wheels = Json::array();
  for (const ShowReport& report : reports) {
    wheels.push_back({{"file", report.input.native()},
                      {"pure", report.pure},
                      {"merged", or_null(report.serves)},
                      {"tag", report.tag},
                      {"repaired_tag", or_null(report.repaired_tag.value_or(""))},
                      {"tag_limits", report.tag_limits},
                      {"versions", report.versions},
                      {"libraries", to_json(report.libraries)},
                      {"build_run_paths", report.build_run_paths},
                      {"warnings", report.warnings}});
  }
  return document(wheels);
}

}  // namespace kw
