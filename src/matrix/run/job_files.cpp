#include "matrix/run/job_files.h"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/log.h"
#include "base/read_json.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/url.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

fs::path order_path(const fs::path& stem) {
  return stem.native() + ".json";
}

fs::path events_path(const fs::path& stem) {
  return stem.native() + ".events";
}

// Opened anew each time: NFS shows a write to other machines once the file is closed.
void append(const fs::path& path, const Json& event) {
  File::open(path, O_WRONLY | O_APPEND).write(compact_json(event) + "\n");
}

Json error_json(const Error& error) {
  return Json::array(
      {hide_secrets(error.what()), hide_secrets(error.cause()), hide_secrets(error.hint())});
}

Error error_of(const Json& json) {
  return Error(json.at(0).get<std::string>(), json.at(1).get<std::string>(),
               json.at(2).get<std::string>());
}

Json result_json(const CellResult& result) {
  const BuildRecord& record = result.record;
  Json units = Json::array();
  for (const CompiledUnit& unit : record.compiles.units)
    units.push_back(Json::array({unit.source.native(), unit.outcome, unit.reason, unit.seconds}));
  return {{"event", "result"},
          {"cell", result.cell},
          {"status", result.status},
          {"seconds", result.seconds},
          {"error", result.error ? error_json(*result.error) : Json()},
          {"inputs", record.inputs},
          {"wheel", record.wheel},
          {"size", record.wheel_size},
          {"warnings", record.warnings},
          {"started", record.started},
          {"steps", record.step_seconds},
          {"compiled", record.compiles.compiled},
          {"shared", record.compiles.shared},
          {"uncached", record.compiles.uncached},
          {"units", units}};
}

CellResult result_of(const Json& json) {
  CellResult result;
  BuildRecord& record = result.record;
  json.at("cell").get_to(result.cell);
  result.status = whole_number_as(json.at("status"), CellResult::Status::skipped);
  json.at("seconds").get_to(result.seconds);
  if (!json.at("error").is_null()) result.error = error_of(json.at("error"));
  json.at("inputs").get_to(record.inputs);
  json.at("wheel").get_to(record.wheel);
  record.wheel_size = whole_number(json.at("size"));
  json.at("warnings").get_to(record.warnings);
  record.started = whole_number_as<std::int64_t>(json.at("started"));
  json.at("steps").get_to(record.step_seconds);
  record.compiles.compiled = whole_number_as<unsigned>(json.at("compiled"));
  record.compiles.shared = whole_number_as<unsigned>(json.at("shared"));
  record.compiles.uncached = whole_number_as<unsigned>(json.at("uncached"));
  for (const Json& unit : json.at("units")) {
    record.compiles.units.push_back(
        {.source = unit.at(0).get<std::string>(),
         .outcome = whole_number_as(unit.at(1), CompileOutcome::uncached),
         .reason = unit.at(2).get<std::string>(),
         .seconds = unit.at(3).get<double>()});
  }
  return result;
}

}  // namespace

void write_job_order(const fs::path& stem, const JobOrder& order) {
  write_file(order_path(stem),
             dump_json({{"schema", 2},
                        {"cells", order.cells},
                        {"jobs", order.jobs},
                        {"snapshot", percent_encoded(order.snapshot.native(), "/")}}));
  write_file(events_path(stem), "");
}

JobOrder read_job_order(const fs::path& stem) {
  const std::string failure = format("cannot read the job {}", order_path(stem));
  const std::string hint = "all nodes must see the output folder, and run one kernelwheel";
  const auto text = try_read_file(order_path(stem));
  if (!text) throw Error(failure, "this machine has no such file", hint);
  try {
    const Json json = parse_json(*text);
    if (json.at("schema") != 2) throw Error(failure, "it has another format", hint);
    return {json.at("cells").get<std::vector<std::string>>(),
            whole_number_as<unsigned>(json.at("jobs")),
            percent_decoded(json.at("snapshot").get<std::string>())};
  } catch (const Json::exception& error) {
    throw Error(failure, error.what(), hint);
  }
}

JobEventWriter::JobEventWriter(const fs::path& stem) : path_(events_path(stem)) {}

void JobEventWriter::began_step(const std::string& cell, const std::string& step,
                                const fs::path& tally) {
  append(path_, {{"event", "step"}, {"cell", cell}, {"step", step}, {"tally", tally.native()}});
}

void JobEventWriter::said(const std::string& cell, const std::string& line) {
  append(path_, {{"event", "line"}, {"cell", cell}, {"line", line}});
}

void JobEventWriter::ended(const CellResult& result) {
  append(path_, result_json(result));
}

void JobEventWriter::refused(const Error& error) const {
  append(path_, {{"event", "refusal"}, {"error", error_json(error)}});
}

JobEventReader::JobEventReader(const fs::path& stem) : path_(events_path(stem)) {}

void JobEventReader::replay(ProgressListener& listener) {
  const std::string text = try_read_file(path_).value_or("");
  for (auto end = text.find('\n', offset_); end != std::string::npos;
       end = text.find('\n', offset_)) {
    const std::string line = text.substr(offset_, end - offset_);
    // NFS can show zeros for bytes that have not arrived yet.
    if (line.find('\0') != std::string::npos) return;
    offset_ = end + 1;
    try {
      const Json json = parse_json(line);
      const auto field = [&](const char* name) { return json.at(name).get<std::string>(); };
      const std::string event = field("event");
      if (event == "step") listener.began_step(field("cell"), field("step"), field("tally"));
      if (event == "line") listener.said(field("cell"), field("line"));
      if (event == "result") listener.ended(result_of(json));
      if (event == "refusal") refusal_ = error_of(json.at("error"));
    } catch (const Json::exception&) {
      // Torn by a full disk. A cell whose result this was counts as lost.
      continue;
    }
  }
}

}  // namespace kw
