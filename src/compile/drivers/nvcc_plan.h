// The steps that `nvcc --dryrun` lists, and the files that pass between them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/variables.h"

namespace kw::cc {

// The name that the plan gives the compile's own output.
constexpr std::string_view planned_output = "kernelwheel.out";

struct NvccStep {
  enum class Kind : std::uint8_t {
    preprocess,
    // cudafe++ and cicc, which parse the preprocessed source.
    front_end,
    ptxas,
    fatbinary,
    host_compile,
  };

  Kind kind = Kind::preprocess;
  // Such as "cicc compute_80"; unique within a plan.
  std::string name;
  // Intermediate files lie in `stable_steps`.
  std::vector<std::string> argv;
  // The names of those files.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  // The earlier steps that it needs.
  std::vector<std::size_t> after;

  bool is_host() const { return kind == Kind::preprocess || kind == Kind::host_compile; }
  bool is_cicc() const { return name.starts_with("cicc"); }
  bool has(std::string_view word) const { return std::ranges::find(argv, word) != argv.end(); }
};

struct NvccPlan {
  // What nvcc sets for its steps.
  Variables variables;
  // Its own warnings.
  std::string messages;
  std::vector<NvccStep> steps;
};

// Throws at anything that it does not fully understand.
NvccPlan parse_nvcc_plan(std::string_view dryrun, const Variables& variables);

}  // namespace kw::cc
