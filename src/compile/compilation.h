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
  // What nvcc's cicc made. The files are pairs: a digest of the step, and its encoded Products.
  Products device_code;
};

// Which part of a compile to run. All of it by default.
struct Stages {
  bool only_preprocess = false;
  // Go on from these files, which may have been edited.
  const Compiled* preprocessed = nullptr;
  // Use this in place of running cicc.
  const Products* device_code = nullptr;
};

// These throw, with the reason, when the call has to run unchanged instead.
Compiled run_host_compiler(const Workshop& workshop, const Stages& stages);
Compiled run_nvcc(const Workshop& workshop, const Stages& stages);

inline Compiled run_compiler(const Workshop& workshop, const Stages& stages) {
  const bool is_nvcc = workshop.request.compiler.family == CompilerFamily::nvcc;
  return is_nvcc ? run_nvcc(workshop, stages) : run_host_compiler(workshop, stages);
}

// Gives the line markers of a preprocessed file the stable names of the files in `read`.
void stabilise_markers(const Request& request, const fs::path& preprocessed,
                       const std::vector<std::string>& read);

// Runs gcc or clang with stable paths, and sets `read` unless that is null. `argv` has no
// dependency options.
ProcessResult run_host(const Workshop& workshop, const std::string& step,
                       std::vector<std::string> argv, const Variables& variables,
                       const StepCost& guess, std::vector<std::string>* read);

// Preprocessing is short, and what waits for it is long, so it goes first.
constexpr StepCost preprocess_cost = {.memory = 100'000'000, .milliseconds = goes_first};

}  // namespace kw::cc
