// Really compiling a request, in a way that shows what it read and records only stable paths.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "compile/cache/file_digests.h"
#include "compile/cache/products.h"
#include "compile/cache/store.h"
#include "compile/request/inputs.h"
#include "compile/request/request.h"
#include "compile/schedule/runner.h"

namespace kw::cc {

// What a compile works with.
struct CompileContext {
  const Request& request;
  fs::path scratch;
  Runner& runner;
  Store& store;
  FileDigests& digests;
  // The request's variables, with TMPDIR in the scratch folder.
  Variables variables;
};

// One run of the preprocessor; for HIP, all of them in one text.
struct Pass {
  // With stable paths, and with the lines of -dI unless it has been cut.
  std::string text;
  // nvcc's cicc reads it.
  bool is_for_device = false;
  bool is_c = false;
};

struct Compiled {
  int exit_code = 0;
  // The one file is the output. Diagnostics hold stable paths.
  Products products;
  Footprint footprint;
  // These are set where it was only preprocessed.
  std::vector<Pass> passes;
  // No cicc had to run.
  bool took_device_code = false;
  // What became of sharing that across torch versions; empty if there is nothing to say.
  std::string across_torch;

  bool has_device_passes() const { return std::ranges::any_of(passes, &Pass::is_for_device); }
};

// Which part of a compile to run. All of it by default.
struct Stages {
  bool only_preprocess = false;
  // Look for headers here before anywhere else.
  fs::path first_folder;
  // Go on from that run, with these texts in place of its own.
  const Compiled* preprocessed = nullptr;
  const std::vector<Pass>* passes = nullptr;
  // Fail if the host code has a kernel that the device code lacks.
  bool refuse_missing_kernels = false;
};

// A request's steps, planned once.
class Compilation {
 public:
  virtual ~Compilation() = default;
  // Throws, with the reason, when the call has to run unchanged instead.
  virtual Compiled run(const Stages& stages) const = 0;
  // Why it cannot go on from preprocessed text; empty if it can.
  virtual std::string text_obstacle() const { return {}; }
};

// Asks nvcc for its steps.
std::unique_ptr<Compilation> plan_nvcc(const CompileContext& context);
// Of the host compiler that nvcc would call; null if that is neither gcc nor clang.
const Dialect* dialect_behind_nvcc(const Request& request);
// The one step of gcc or clang.
Compiled run_host_compiler(const CompileContext& context, const Stages& stages);

// gcc's or clang's command, without its phase and its files.
std::vector<std::string> host_command(const Request& request);

// Gives line markers their stable paths. With `read`, those of its files become absolute too.
std::string with_stable_markers(const CompileContext& context, std::string_view preprocessed,
                                const std::vector<std::string>& read = {});

// What gcc or clang says that it has read.
struct Reads {
  std::vector<std::string> by_preprocessor;
  // Nothing if the assembler does not tell.
  std::optional<std::vector<std::string>> by_assembler;
};

// Runs gcc or clang with stable paths. `argv` has no dependency options. With a `probe`, a HIP
// compile is run job by job.
ProcessResult run_host(const CompileContext& context, const std::string& step,
                       std::vector<std::string> argv, const Variables& variables,
                       const StepCost& guess, Reads& reads,
                       const std::function<HostProbe()>& probe = {});

// Preprocessing is short, and what waits for it is long, so it goes first.
constexpr StepCost preprocess_cost = {.memory = 100'000'000, .milliseconds = goes_first};

}  // namespace kw::cc
