#include "compile/tally.h"

#include <fcntl.h>

#include "base/error.h"
#include "compile/record.h"

namespace kw {

using namespace cc;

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
      const CompiledUnit unit{.source = record.text(),
                              .outcome = static_cast<CompileOutcome>(record.number()),
                              .reason = std::string(record.text()),
                              .seconds = static_cast<double>(record.number()) / 1e6};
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
  record.text(unit.reason).number(static_cast<std::uint64_t>(unit.seconds * 1e6));
  File::open(folder / "tally", O_WRONLY | O_CREAT | O_APPEND)
      .write(RecordWriter().text(record.bytes()).bytes());
}

}  // namespace kw
