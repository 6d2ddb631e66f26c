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
};

// These throw, with the reason, when the call has to run unchanged instead.
Compiled compile_with_host(const Workshop& workshop);
Compiled compile_with_nvcc(const Workshop& workshop);

// Only preprocess, and list what that read.
std::vector<std::string> host_reads(const Workshop& workshop);
std::vector<std::string> nvcc_reads(const Workshop& workshop);

// Runs gcc or clang with stable paths, and sets `read`. `argv` has no dependency options.
ProcessResult run_host(const Workshop& workshop, const std::string& step,
                       std::vector<std::string> argv, const Variables& variables,
                       const StepCost& guess, std::vector<std::string>& read);

// Preprocessing is short, and what waits for it is long, so it goes first.
constexpr StepCost preprocess_cost = {.memory = 100'000'000, .milliseconds = 1'000'000};

}  // namespace kw::cc
