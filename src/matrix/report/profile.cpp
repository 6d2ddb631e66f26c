#include "matrix/report/profile.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* ninja_trace_name = "ninja-trace.json";

struct NinjaStep {
  std::uint64_t start;
  std::uint64_t end;
  std::string output;
};

// A line is the start and the end in milliseconds, a time, the output and the command's hash. Runs
// follow each other, and within one the ends never go back.
std::vector<NinjaStep> last_run(const fs::path& log) {
  std::vector<NinjaStep> steps;
  for (const std::string& line : split_lines(read_file(log))) {
    const std::vector<std::string> fields = split(line, '\t');
    if (fields.size() < 4 || !parse_number(fields[0]) || !parse_number(fields[1])) continue;
    const NinjaStep step{*parse_number(fields[0]), *parse_number(fields[1]), fields[3]};
    if (!steps.empty() && step.end < steps.back().end) steps.clear();
    steps.push_back(step);
  }
  std::ranges::stable_sort(steps, {}, &NinjaStep::start);
  return steps;
}

void add_events(const std::vector<NinjaStep>& steps, unsigned process, Json& events) {
  std::vector<std::uint64_t> lane_ends;
  for (const NinjaStep& step : steps) {
    auto lane = std::ranges::find_if(lane_ends, [&](auto end) { return end <= step.start; });
    if (lane == lane_ends.end()) lane = lane_ends.insert(lane, 0);
    *lane = step.end;
    events.push_back({{"name", step.output},
                      {"ph", "X"},
                      {"ts", step.start * 1000},
                      {"dur", (step.end - step.start) * 1000},
                      {"pid", process},
                      {"tid", lane - lane_ends.begin()}});
  }
}

}  // namespace

void start_profile(const fs::path& results, Variables& variables) {
  for (const char* name : {cmake_trace_name, ninja_trace_name}) remove_tree(results / name);
  const std::string output = format("--profiling-output={}", results / cmake_trace_name);
  variables.set("CMAKE_ARGS", format("--profiling-format=google-trace {} {}", shell_quote(output),
                                     variables.get("CMAKE_ARGS").value_or("")));
}

bool finish_profile(const fs::path& results, const std::vector<fs::path>& folders) {
  Json events = Json::array();
  unsigned logs = 0;
  for (const fs::path& folder : folders) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.path().filename() == ".ninja_log") add_events(last_run(entry), logs++, events);
    }
  }
  if (!events.empty()) write_file(results / ninja_trace_name, dump_json(events));
  return !events.empty() || is_file(results / cmake_trace_name);
}

}  // namespace kw
