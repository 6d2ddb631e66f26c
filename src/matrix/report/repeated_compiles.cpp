#include "matrix/report/repeated_compiles.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "compile/tally.h"

namespace kw {
namespace {

constexpr double slow_seconds = 5;
constexpr std::size_t most_files = 10;

struct Repeats {
  std::string source;
  std::string why;
  std::set<std::string> pythons;
  double seconds = 0;
};

}  // namespace

std::string repeated_compiles_text(const std::vector<CellResult>& results) {
  std::map<std::string, Repeats> by_source;
  for (const CellResult& result : results) {
    if (result.status != CellResult::Status::built) continue;
    for (const CompiledUnit& unit : result.record.compiles.units) {
      const std::string why = why_each_python_compiles(unit);
      if (why.empty()) continue;
      Repeats& repeats = by_source[unit.source];
      repeats.source = unit.source;
      repeats.why = why;
      repeats.pythons.insert(result.cell.substr(0, result.cell.find('-')));
      for (const StepRun& step : unit.steps) repeats.seconds += step.seconds;
    }
  }
  std::vector<Repeats> slow;
  for (const auto& [source, repeats] : by_source) {
    const auto count = static_cast<double>(repeats.pythons.size());
    if (count > 1 && repeats.seconds >= slow_seconds * count) slow.push_back(repeats);
  }
  if (slow.empty()) return "";
  std::ranges::sort(slow, std::greater(), &Repeats::seconds);
  std::string text = "\nSlow files that were compiled for each Python:\n";
  for (const Repeats& repeats : std::span(slow).first(std::min(slow.size(), most_files))) {
    text += format("  {} ({} Pythons, {}): {}\n", repeats.source, repeats.pythons.size(),
                   format_duration(repeats.seconds), repeats.why);
  }
  if (slow.size() > most_files) {
    text +=
        format("  and {} more; each cell's build record has them all\n", slow.size() - most_files);
  }
  return text;
}

}  // namespace kw
