#include "matrix/report/trace.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/read_json.h"
#include "base/text.h"
#include "base/units.h"
#include "matrix/report/profile.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;
using Totals = std::map<std::string, double>;

constexpr std::size_t steps_track = 1;
constexpr std::size_t cmake_track = 2;
constexpr std::size_t first_compiler_track = 3;

struct SourceStep {
  std::string source;
  StepRun run;
};

// In the order that they started.
std::vector<SourceStep> steps_of(const CellResult& result) {
  std::vector<SourceStep> steps;
  for (const CompiledUnit& unit : result.record.compiles.units) {
    for (const StepRun& run : unit.steps) steps.push_back({unit.source, run});
  }
  std::ranges::sort(steps, {}, [](const SourceStep& step) { return step.run.start; });
  return steps;
}

// One process's events.
class TraceWriter {
 public:
  TraceWriter(Json& events, std::size_t process) : events_(events), process_(process) {}

  void add_cell(const CellResult& result) {
    name("process_name", 0, result.cell);
    name("thread_name", steps_track, "steps");
    double start = result.record.clock_start;
    for (const auto& [step, seconds] : result.record.step_seconds) {
      add(steps_track, {step, start, seconds});
      start += seconds;
    }
    add_cmake(try_read_file(result.folder / cmake_trace_name).value_or(""));
    std::vector<TraceSlice> compiles;
    for (const auto& [source, run] : steps_of(result))
      compiles.push_back(
          {format("{}: {}", source, run.name), run.start, run.seconds, run.peak_memory});
    const std::size_t tracks = add_side_by_side(compiles, first_compiler_track);
    for (std::size_t i = 0; i < tracks; ++i)
      name("thread_name", first_compiler_track + i, "compiler");
  }

  // Slices on one track may not overlap, so each takes the first that is free. Returns how many.
  std::size_t add_side_by_side(const std::vector<TraceSlice>& slices, std::size_t first_track) {
    std::vector<std::int64_t> busy_until;
    for (const TraceSlice& slice : slices) {
      auto track = std::ranges::find_if(busy_until,
                                        [&](auto end) { return end <= microseconds(slice.start); });
      if (track == busy_until.end()) track = busy_until.insert(track, 0);
      *track = microseconds(slice.start + slice.seconds);
      add(first_track + static_cast<std::size_t>(track - busy_until.begin()), slice);
    }
    return busy_until.size();
  }

 private:
  static std::int64_t microseconds(double seconds) { return std::llround(seconds * 1e6); }

  void name(const char* kind, std::size_t track, const std::string& text) {
    events_.push_back({{"ph", "M"},
                       {"name", kind},
                       {"pid", process_},
                       {"tid", track},
                       {"args", {{"name", text}}}});
  }

  void add(std::size_t track, const TraceSlice& slice) {
    events_.push_back(
        {{"ph", "X"},
         {"name", slice.name},
         {"pid", process_},
         {"tid", track},
         {"ts", microseconds(slice.start)},
         {"dur", microseconds(slice.start + slice.seconds) - microseconds(slice.start)},
         {"args", Json::object()}});
    if (slice.peak_memory > 0) events_.back()["args"]["peak_memory"] = slice.peak_memory;
  }

  // CMake's times are on the same clock.
  void add_cmake(const std::string& profile) {
    Json events = try_parse_json(profile);
    if (!events.is_array()) return;
    name("thread_name", cmake_track, "CMake");
    for (Json& event : events) {
      if (!event.is_object()) continue;
      event["pid"] = process_;
      event["tid"] = cmake_track;
      events_.push_back(std::move(event));
    }
  }

  Json& events_;
  std::size_t process_;
};

// "sm_90a" of the steps "cicc compute_90a" and "ptxas sm_90a".
std::string architecture_of(const std::string& step) {
  for (const std::string& word : split(step, ' ')) {
    std::string_view number = word;
    if (consume(number, "compute_") || consume(number, "sm_")) return format("sm_{}", number);
  }
  return "host and common steps";
}

std::string table(const std::string& title, const Totals& totals) {
  std::vector<std::pair<std::string, double>> rows(totals.begin(), totals.end());
  std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second; });
  rows.resize(std::min<std::size_t>(rows.size(), 10));
  std::string text = rows.empty() ? "" : title + "\n";
  for (const auto& [name, seconds] : rows)
    text += format("  {:>8}  {}\n", format_duration(seconds), name);
  return text;
}

std::string memory_text(const std::vector<SourceStep>& steps) {
  if (steps.empty()) return "No compiler ran.\n";
  const auto peak = [](const SourceStep& step) { return step.run.peak_memory; };
  const SourceStep& largest = *std::ranges::max_element(steps, {}, peak);
  std::multimap<double, std::int64_t> changes;
  for (const SourceStep& step : steps) {
    changes.emplace(step.run.start, static_cast<std::int64_t>(peak(step)));
    changes.emplace(step.run.start + step.run.seconds, -static_cast<std::int64_t>(peak(step)));
  }
  std::int64_t together = 0;
  std::int64_t most = 0;
  for (const auto& [time, change] : changes) most = std::max(most, together += change);
  return format("Peak memory\n  {:>8}  {}: {}\n  {:>8}  at most, for all compilers together\n",
                format_size(peak(largest)), largest.source, largest.run.name,
                format_size(static_cast<std::uint64_t>(most)));
}

bool ran_here(const CellResult& result) {
  return result.record.clock_start > 0;
}

}  // namespace

std::string slices_trace(const std::vector<std::vector<TraceSlice>>& processes) {
  Json events = Json::array();
  for (std::size_t at = 0; at < processes.size(); ++at)
    TraceWriter(events, at).add_side_by_side(processes[at], 0);
  return dump_json(events);
}

std::string matrix_trace(const std::vector<CellResult>& results) {
  Json events = Json::array();
  for (std::size_t at = 0; at < results.size(); ++at) {
    if (ran_here(results[at])) TraceWriter(events, at + 1).add_cell(results[at]);
  }
  return dump_json({{"schema", 1}, {"displayTimeUnit", "ms"}, {"traceEvents", std::move(events)}});
}

std::string matrix_summary(const std::vector<CellResult>& results) {
  Totals by_step;
  std::vector<SourceStep> steps;
  for (const CellResult& result : results) {
    if (!ran_here(result)) continue;
    for (const auto& [step, seconds] : result.record.step_seconds) by_step[step] += seconds;
    std::ranges::move(steps_of(result), std::back_inserter(steps));
  }
  if (by_step.empty())
    return "No cell was built by this process, so there is nothing to profile.\n";
  Totals by_file;
  Totals by_architecture;
  for (const SourceStep& step : steps) {
    by_file[step.source] += step.run.seconds;
    by_architecture[architecture_of(step.run.name)] += step.run.seconds;
  }
  return table("Time by step, over all cells, waiting included", by_step) +
         table("Slowest files", by_file) + table("Time by architecture", by_architecture) +
         memory_text(steps);
}

}  // namespace kw
