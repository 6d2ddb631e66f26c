// Really compiling a request, in a way that shows what it read and records only stable paths.
#pragma once

#include <string>
#include <vector>

#include "compile/file_digests.h"
#include "compile/inputs.h"
#include "compile/products.h"
#include "compile/request.h"
#include "compile/runner.h"
#include "compile/store.h"

namespace kw::cc {

// What a compile works with.
struct Workshop {
  const Request& request;
  fs::path scratch;
  Runner& runner;
  Store& store;
  FileDigests& digests;
  // The request's variables, with TMPDIR in the scratch folder.
  Variables variables;
};

struct Compiled {
  int exit_code = 0;
  // The one file is the output. Diagnostics hold stable paths.
  Products products;
  Footprint footprint;
  // The output of each pass of the preprocessor, where one was kept.
  std::vector<fs::path> preprocessed;
};

// These throw, with the reason, when the call has to run unchanged instead.
Compiled compile_with_host(const Workshop& workshop);
Compiled compile_with_nvcc(const Workshop& workshop);

// These stop after the preprocessor.
Compiled preprocess_with_host(const Workshop& workshop);
Compiled preprocess_with_nvcc(const Workshop& workshop);

// Gives the line markers of a preprocessed file the stable names of the files in `read`.
void stabilise_markers(const Request& request, const fs::path& preprocessed,
                       const std::vector<std::string>& read);

// Runs gcc or clang with stable paths, and sets `read`. `argv` has no dependency options.
ProcessResult run_host(const Workshop& workshop, const std::string& step,
                       std::vector<std::string> argv, const Variables& variables,
                       const StepCost& guess, std::vector<std::string>& read);

// Preprocessing is short, and what waits for it is long, so it goes first.
constexpr StepCost preprocess_cost = {.memory = 100'000'000, .milliseconds = 1'000'000};

}  // namespace kw::cc
