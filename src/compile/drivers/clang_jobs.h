// A HIP compile as the jobs that `clang -###` lists, so that architectures run side by side and are
// cached one by one.
#pragma once

#include <functional>
#include <optional>

#include "compile/drivers/compilation.h"

namespace kw::cc {

struct ClangCommand {
  // Each of its passes adds the headers that it reads to `header_list`.
  const std::vector<std::string>& argv;
  const Variables& variables;
  fs::path header_list;
  std::function<HostProbe()> probe;
};

// Nothing if the driver's jobs are not understood; then nothing has run.
std::optional<ProcessResult> run_clang_jobs(const CompileContext& context,
                                            const ClangCommand& command);

}  // namespace kw::cc
