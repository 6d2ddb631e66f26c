// What a cell's folder of results tells about its build, for those who come after `build`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/gpu/gpu_arch.h"
#include "model/gpu/toolkit.h"
#include "model/python/version.h"
#include "model/test_run.h"

namespace kw {

struct BuildTimes {
  std::string cell;
  // Seconds since 1970.
  std::int64_t started = 0;
  std::vector<std::pair<std::string, double>> step_seconds;
};

struct BuildSummary {
  BuildTimes times;
  // The file's name; empty where a build was started and left no record.
  std::string wheel;
  std::string wheel_sha256;
  std::string source_digest;
  std::string variant;
  Toolkit toolkit;
  std::optional<Version> torch;
  std::vector<GpuArch> gpu_archs;
  bool gpu_archs_are_default = false;
  std::vector<std::string> also_serves;
  // Without its secrets; empty for the default one.
  std::string torch_index;
  bool deferred_tests = false;
  bool has_test_command = false;
  std::vector<TestRun> tests;
};

}  // namespace kw
