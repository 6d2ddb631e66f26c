#include "matrix/report/repeated_compiles.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "compile/tally.h"
#include "model/plan/cell.h"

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

std::string across_torch_text(const std::vector<CellResult>& results) {
  std::set<Version> torches;
  // By a file and its toolkit: the versions that compiled it, and those that needed it.
  std::map<std::pair<fs::path, Toolkit>, std::array<std::set<Version>, 2>> files;
  std::set<fs::path> device_code;
  for (const CellResult& result : results) {
    const Cell cell = Cell::named(result.cell);
    if (result.status != CellResult::Status::built || !cell.torch) continue;
    torches.insert(*cell.torch);
    for (const CompiledUnit& unit : result.record.compiles.units) {
      auto& [compiled, needed] = files[{unit.source, cell.toolkit}];
      needed.insert(*cell.torch);
      if (unit.outcome != CompileOutcome::shared) compiled.insert(*cell.torch);
      if (contains(unit.reason, optimised_under)) device_code.insert(unit.source);
    }
  }
  std::set<fs::path> whole;
  for (const auto& [file, versions] : files) {
    if (!versions[0].empty() && versions[0].size() < versions[1].size() &&
        !device_code.contains(file.first))
      whole.insert(file.first);
  }
  if (torches.size() < 2 || whole.size() + device_code.size() == 0) return "";
  return format("\nShared across torch {}: the objects of {}, and the device code of {} more\n",
                join(torches, ", "),
                whole.size() == 1 ? "1 file" : format("{} files", whole.size()),
                device_code.size());
}

}  // namespace kw
