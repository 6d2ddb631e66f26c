#include "compile/tally.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "compile/cache/encoding.h"

namespace kw {

using namespace cc;

namespace {

constexpr std::array<std::string_view, 4> outcome_names = {"compiled", "shared", "uncached",
                                                           "fault"};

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
  return outcome_names[std::min<std::size_t>(static_cast<std::size_t>(outcome), 3)];
}

CompileOutcome outcome_named(std::string_view name) {
  return static_cast<CompileOutcome>(
      std::find(outcome_names.begin(), outcome_names.end() - 1, name) - outcome_names.begin());
}

std::uint64_t arch_of_step(const std::string& name) {
  const std::string last = name.substr(name.rfind('_') + 1);
  return parse_number(last.substr(0, last.find_first_not_of("0123456789"))).value_or(0);
}

std::string fault_warning(const fs::path& source, const std::string& reason) {
  return format(
      "kernelwheel met a fault of its own on {} ({}), and left it to the compiler; please report "
      "this",
      source, reason);
}

void CompileTally::add(CompiledUnit unit) {
  compiled += unit.outcome == CompileOutcome::compiled ? 1 : 0;
  shared += unit.outcome == CompileOutcome::shared ? 1 : 0;
  uncached += unit.outcome == CompileOutcome::uncached ? 1 : 0;
  units.push_back(std::move(unit));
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
      tally.add(std::move(unit));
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
