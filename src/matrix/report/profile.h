// Traces of CMake and of ninja, in the format that Perfetto and chrome://tracing read.
#pragma once

#include <vector>

#include "base/file.h"
#include "base/variables.h"

namespace kw {

constexpr const char* cmake_trace_name = "cmake-trace.json";

// Removes the traces that `results` has, and makes CMake write a new one there.
void start_profile(const fs::path& results, Variables& variables);
// From the logs of ninja below these folders. False if there is neither a log nor CMake's trace.
bool finish_profile(const fs::path& results, const std::vector<fs::path>& folders);

}  // namespace kw
