// The life of one compile: look it up, wait for whoever is making it, or make it and store it.
#pragma once

#include <optional>
#include <string>

#include "compile/cache/store.h"
#include "compile/request/request.h"
#include "compile/tally.h"

namespace kw::cc {

struct CompileResult {
  // Nothing if the launcher has not done the compile, which must then run unchanged.
  std::optional<int> exit_code;
  CompileOutcome outcome = CompileOutcome::uncached;
  std::string reason;
  // There is no output, as other shards compile some of its architectures.
  bool is_partial = false;
};

// Writes the output and the dependency file, and prints the diagnostics.
CompileResult compile_through_cache(const Request& request, Store& store,
                                    std::vector<StepRun>& steps);

}  // namespace kw::cc
