#include "matrix/run/job_files.h"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/read_json.h"
#include "base/secrets.h"
#include "base/text.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

fs::path events_path(const fs::path& stem) {
  return stem.native() + ".events";
}

// Opened anew each time: NFS shows a write to other machines once the file is closed.
void append(const fs::path& path, const Json& event) {
  File::open(path, O_WRONLY | O_APPEND).write(compact_json(event) + "\n");
}

Json error_json(const Error& error) {
  return Json::array({hide_secrets(error.what()), hide_secrets(error.cause()),
                      hide_secrets(error.hint()), error.kind()});
}

Error error_of(const Json& json) {
  return Error(json.at(0).get<std::string>(), json.at(1).get<std::string>(),
               json.at(2).get<std::string>())
      .as(whole_number_as(json.at(3), Error::Kind::missing_python));
}

CellResult result_of(const Json& json) {
  CellResult result{.cell = json.at("cell"),
                    .status = whole_number_as(json.at("status"), CellResult::Status::stopped),
                    .record = record_of(json.at("record")),
                    .seconds = json.at("seconds")};
  if (!json.at("error").is_null()) result.error = error_of(json.at("error"));
  return result;
}

}  // namespace

void write_job_cells(const fs::path& stem, const std::vector<std::string>& cells) {
  write_file(stem.native() + ".cells", join(cells, "\n"));
  write_file(events_path(stem), "");
}

std::vector<std::string> read_job_cells(const fs::path& stem) {
  if (const auto text = try_read_file(stem.native() + ".cells")) return split_lines(*text);
  throw Error(format("cannot read the job {}", stem), "this machine has no such file",
              "all nodes must see the output folder, and run one kernelwheel");
}

void write_job_shard(const fs::path& stem, const std::string& shard) {
  write_file(stem.native() + ".shard", shard);
}

std::string read_job_shard(const fs::path& stem) {
  return try_read_file(stem.native() + ".shard").value_or("");
}

JobEventWriter::JobEventWriter(const fs::path& stem) : path_(events_path(stem)) {}

void JobEventWriter::began_step(const std::string& cell, const std::string& step,
                                const fs::path& tally) {
  append(path_, {{"event", "step"}, {"cell", cell}, {"step", step}, {"tally", tally.native()}});
}

void JobEventWriter::said(const std::string& cell, const std::string& line) {
  append(path_, {{"event", "line"}, {"cell", cell}, {"line", line}});
}

void JobEventWriter::pulsed(const std::string& cell, const std::string& line) {
  append(path_, {{"event", "pulse"}, {"cell", cell}, {"line", line}});
}

void JobEventWriter::ended(const CellResult& result) {
  append(path_, {{"event", "result"},
                 {"cell", result.cell},
                 {"status", result.status},
                 {"seconds", result.seconds},
                 {"error", result.error ? error_json(*result.error) : Json()},
                 {"record", record_json(result.record)}});
}

void JobEventWriter::refused(const Error& error) const {
  append(path_, {{"event", "refusal"}, {"error", error_json(error)}});
}

JobEventReader::JobEventReader(const fs::path& stem) : path_(events_path(stem)) {}

std::vector<CellResult> JobEventReader::replay(Progress& progress) {
  std::vector<CellResult> results;
  const std::string text = try_read_file(path_).value_or("");
  for (auto end = text.find('\n', offset_); end != std::string::npos;
       end = text.find('\n', offset_)) {
    const std::string line = text.substr(offset_, end - offset_);
    // NFS can show zeros for bytes that have not arrived yet.
    if (line.find('\0') != std::string::npos) break;
    offset_ = end + 1;
    try {
      const Json json = parse_json(line);
      const auto field = [&](const char* name) { return json.at(name).get<std::string>(); };
      const std::string event = field("event");
      if (event == "step") progress.begin_step(field("cell"), field("step"), field("tally"));
      if (event == "line") progress.say(field("cell"), field("line"));
      if (event == "pulse") progress.pulse(field("cell"), field("line"));
      if (event == "result") results.push_back(result_of(json));
      if (event == "refusal") refusal_ = error_of(json.at("error"));
    } catch (const Json::exception&) {
      // Torn by a full disk. A cell whose result this was counts as lost.
      continue;
    }
  }
  return results;
}

}  // namespace kw
