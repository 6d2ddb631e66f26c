#include "base/host.h"

#include "base/error.h"

namespace kw {

ProcessResult Host::run(Process process) const {
  if (!process.variables) process.variables.emplace(*this);
  return processes_ != nullptr ? processes_->run(process) : run_process(process);
}

std::string Host::answer_of(const std::vector<std::string>& argv) const {
  try {
    const ProcessResult result = run({.argv = argv, .timeout = 60});
    return result.ok() ? result.out + result.err : "";
  } catch (const Error&) {
    return {};
  }
}

std::optional<fs::path> Host::find(const std::string& program) const {
  return find_program(program, get("PATH"));
}

}  // namespace kw
