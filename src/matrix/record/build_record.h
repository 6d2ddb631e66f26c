// What is written beside a wheel: build-info.txt for people, and build-record.json for programs.
//
// Format 1 of the record is a JSON object with "schema": 1. Fields may be added; none changes its
// meaning. docs/building.md lists them.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "compile/tally.h"
#include "model/build_summary.h"
#include "model/plan/cell.h"
#include "toolchain/provide/toolchain_store.h"

namespace kw {

constexpr const char* record_name = "build-record.json";
constexpr const char* build_info_name = "build-info.txt";
constexpr const char* log_name = "build.log";

// Digests, by a name that can be shown: "source", "toolkit".
using Inputs = std::map<std::string, std::string>;

struct BuildRecord {
  Inputs inputs;
  // Versions, by the tool's or the package's name.
  std::map<std::string, std::string> tools;
  std::map<std::string, std::string> packages;
  // The packages of each provided part.
  ToolchainPins toolchain;
  std::string index_url;
  // Of torch in the cell's environment.
  std::string torch_cuda;
  bool cuda_available = false;
  std::vector<std::string> torch_overrides;

  std::string wheel;
  std::uint64_t wheel_size = 0;
  std::string wheel_sha256;
  std::string platform;
  // If it keeps to torch's stable ABI: the oldest torch that has its symbols.
  std::string oldest_torch;
  // The cell whose wheel this one took; empty if it built its own.
  std::string built_by;
  // Some of its tests were left to `kernelwheel test`.
  bool deferred_tests = false;
  bool has_test_command = false;
  CompileTally compiles;
  std::vector<std::string> warnings;

  // Seconds since 1970.
  std::int64_t started = 0;
  // Stopwatch::start() of the first step, in the process that built the cell; not stored.
  double clock_start = 0;
  std::vector<std::pair<std::string, double>> step_seconds;
};

// The record goes last: without it the cell does not count as built.
void write_record(const fs::path& folder, const Cell& cell, const BuildRecord& record);

struct StoredRecord {
  BuildRecord build;
  // The cell, and what else `release` needs.
  BuildSummary summary;
};

// The caller holds the lock on the folder's log.
void add_to_record(const fs::path& folder, const TestRun& run);

// Throws if it is missing, damaged or newer.
StoredRecord read_record(const fs::path& file);
// Nothing for a folder that `build` did not write.
std::optional<BuildSummary> read_build_summary(const fs::path& folder);

// The fields that are not about the cell. record_of() throws the library's exception.
nlohmann::ordered_json record_json(const BuildRecord& record);
BuildRecord record_of(const nlohmann::ordered_json& json);

}  // namespace kw
