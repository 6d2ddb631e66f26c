#include "matrix/report/profile.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "matrix/report/trace.h"

namespace kw {
namespace {

constexpr const char* ninja_trace_name = "ninja-trace.json";

// A line is the start and the end in milliseconds, a time, the output and the command's hash. Runs
// follow each other, and within one the ends never go back.
std::vector<TraceSlice> last_run(const fs::path& log) {
  std::vector<TraceSlice> steps;
  double last_end = 0;
  for (const std::string& line : split_lines(read_file(log))) {
    const std::vector<std::string> fields = split(line, '\t');
    if (fields.size() < 4 || !parse_number(fields[0]) || !parse_number(fields[1])) continue;
    const double start = static_cast<double>(*parse_number(fields[0])) / 1e3;
    const double end = static_cast<double>(*parse_number(fields[1])) / 1e3;
    if (end < std::exchange(last_end, end)) steps.clear();
    steps.push_back({fields[3], start, end - start});
  }
  std::ranges::stable_sort(steps, {}, &TraceSlice::start);
  return steps;
}

}  // namespace

void start_profile(const fs::path& results, Variables& variables) {
  for (const char* name : {cmake_trace_name, ninja_trace_name}) remove_tree(results / name);
  const std::string output = format("--profiling-output={}", results / cmake_trace_name);
  variables.set("CMAKE_ARGS", format("--profiling-format=google-trace {} {}", shell_quote(output),
                                     variables.get("CMAKE_ARGS").value_or("")));
}

bool finish_profile(const fs::path& results, const std::vector<fs::path>& folders) {
  std::vector<std::vector<TraceSlice>> logs;
  for (const fs::path& folder : folders) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.path().filename() == ".ninja_log") logs.push_back(last_run(entry));
    }
  }
  std::erase_if(logs, [](const auto& steps) { return steps.empty(); });
  if (!logs.empty()) write_file(results / ninja_trace_name, slices_trace(logs));
  return !logs.empty() || is_file(results / cmake_trace_name);
}

}  // namespace kw
