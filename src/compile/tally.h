// What became of each compile of one cell's build.
//
// The file `tally`, format 1: a text field (encoding.h) a compile, appended in one write. Each
// holds a record of source, outcome, reason, microseconds and the number of steps; then for each
// step its name, start and length in microseconds, and peak bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace kw {

// After a fault in the launcher, the call is run unchanged, as an uncached one is.
enum class CompileOutcome : std::uint8_t { compiled, shared, uncached, fault };

std::string_view outcome_name(CompileOutcome outcome);
CompileOutcome outcome_named(std::string_view name);
std::string fault_warning(const fs::path& source, const std::string& reason);

// One program that a compile ran.
struct StepRun {
  // Such as "cicc compute_80".
  std::string name;
  // On the clock of Stopwatch::start().
  double start = 0;
  double seconds = 0;
  std::uint64_t peak_memory = 0;
};

// 90 for "ptxas sm_90a"; 0 for a step of no NVIDIA architecture.
std::uint64_t arch_of_step(const std::string& name);

struct CompiledUnit {
  // Relative to the staged copy, if it lies there.
  fs::path source;
  CompileOutcome outcome = CompileOutcome::compiled;
  // Why it missed, or why it cannot be cached. Empty for a shared unit.
  std::string reason;
  // From the launcher's start to its end, so waiting is included.
  double seconds = 0;
  std::vector<StepRun> steps;
};

// How a reason starts, or goes on, where no other Python can take the object.
constexpr std::string_view for_one_python = "the object is for one Python, as ";
constexpr std::string_view for_one_cell = "it keeps the real paths of its cell, as ";

// In a reason, a version follows this.
constexpr std::string_view optimised_under = "its device code was optimised under torch ";

// Empty if another Python can take the unit's object, or the cache is off.
std::string why_each_python_compiles(const CompiledUnit& unit);

// Compiles that failed, and the probes of CMake and Meson, are left out.
struct CompileTally {
  unsigned compiled = 0;
  unsigned shared = 0;
  unsigned uncached = 0;
  std::vector<CompiledUnit> units;

  void add(CompiledUnit unit);
};

// `folder` is the cell's for the launcher. It can be read while the build runs.
CompileTally read_tally(const fs::path& folder);
void add_to_tally(const fs::path& folder, const CompiledUnit& unit);

}  // namespace kw
