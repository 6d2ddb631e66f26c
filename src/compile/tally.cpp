#include "compile/tally.h"

#include <fcntl.h>

#include "base/error.h"
#include "compile/cache/encoding.h"

namespace kw {

using namespace cc;

namespace {

std::uint64_t microseconds(double seconds) {
  return static_cast<std::uint64_t>(seconds * 1e6);
}

double read_seconds(RecordReader& record) {
  return static_cast<double>(record.number()) / 1e6;
}

}  // namespace

std::string why_each_python_compiles(const CompiledUnit& unit) {
  if (unit.outcome == CompileOutcome::uncached && unit.reason != "the cache is off") {
    return "it is not cached, as " + unit.reason;
  }
  const std::size_t at = std::min(unit.reason.find(for_one_python), unit.reason.find(for_one_cell));
  return at == std::string::npos ? "" : unit.reason.substr(at);
}

std::string_view outcome_name(CompileOutcome outcome) {
  if (outcome == CompileOutcome::shared) return "shared";
  return outcome == CompileOutcome::compiled ? "compiled" : "uncached";
}

CompileTally read_tally(const fs::path& folder) {
  const std::string bytes = try_read_file(folder / "tally").value_or("");
  CompileTally tally;
  try {
    for (RecordReader file(bytes); !file.done();) {
      RecordReader record(file.text());
      CompiledUnit unit{.source = record.text(),
                        .outcome = static_cast<CompileOutcome>(record.number()),
                        .reason = std::string(record.text()),
                        .seconds = read_seconds(record)};
      for (auto count = record.number(); count > 0; --count) {
        unit.steps.push_back({std::string(record.text()), read_seconds(record),
                              read_seconds(record), record.number()});
      }
      tally.compiled += unit.outcome == CompileOutcome::compiled ? 1 : 0;
      tally.shared += unit.outcome == CompileOutcome::shared ? 1 : 0;
      tally.uncached += unit.outcome == CompileOutcome::uncached ? 1 : 0;
      tally.units.push_back(unit);
    }
  } catch (const Error&) {
    // The last record is still being written, or the disk filled up.
    return tally;
  }
  return tally;
}

void add_to_tally(const fs::path& folder, const CompiledUnit& unit) {
  RecordWriter record;
  record.text(unit.source.native()).number(static_cast<std::uint64_t>(unit.outcome));
  record.text(unit.reason).number(microseconds(unit.seconds)).number(unit.steps.size());
  for (const StepRun& step : unit.steps) {
    record.text(step.name).number(microseconds(step.start)).number(microseconds(step.seconds));
    record.number(step.peak_memory);
  }
  File::open(folder / "tally", O_WRONLY | O_CREAT | O_APPEND)
      .write(RecordWriter().text(record.bytes()).bytes());
}

}  // namespace kw
