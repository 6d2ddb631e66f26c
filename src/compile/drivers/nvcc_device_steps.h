// Runs the steps of nvcc that are not the host compiler's. cicc and ptxas are cached by their
// inputs.
#pragma once

#include <functional>

#include "compile/drivers/compilation.h"
#include "compile/drivers/nvcc_plan.h"

namespace kw::cc {

struct StepResult {
  int exit_code = 0;
  std::string out;
  std::string err;
  Reads reads;
  bool was_stored = false;
  // What became of sharing it across torch versions; empty if there is nothing to say.
  std::string across_torch;
};

// With the intermediate files in `folder`, which is empty or ends in a slash.
std::vector<std::string> placed(std::vector<std::string> argv, const std::string& folder);
// Time and memory grow with the size of what a step reads.
StepCost guess_cost(const NvccStep& step, const fs::path& scratch);

// Can be used from several threads.
class DeviceSteps {
 public:
  DeviceSteps(const CompileContext& context, const NvccPlan& plan, const Stages& stages);

  // `read` is what the preprocessor read for the step, if that is a front end.
  StepResult run(NvccStep step, const std::vector<std::string>& read) const;

 private:
  bool shares_torch() const;
  void seed(NvccStep& step, const std::vector<std::string>& read) const;
  void allow_threads(NvccStep& step) const;
  Sha256 hash_of_options(const NvccStep& step, const fs::path& cwd) const;
  Digest step_key(const NvccStep& step, const fs::path& cwd) const;
  StepResult execute(const NvccStep& step, const fs::path& front_end_cwd) const;
  StepResult name_unit(NvccStep step, const fs::path& cwd,
                       const std::vector<std::string>& read) const;
  StepResult optimise_once(const NvccStep& step, const fs::path& cwd,
                           const std::vector<std::string>& read) const;

  const CompileContext& context_;
  const Request& request_;
  const NvccPlan& plan_;
  const Stages& stages_;
  std::string device_libraries_;
  // 1208 for CUDA 12.8.
  std::uint64_t release_ = 0;
};

}  // namespace kw::cc
