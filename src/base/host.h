// What kernelwheel is started with: its variables, and its way to start programs. The command line
// makes one, and all below it is given that, so a test can give another.
#pragma once

#include "base/process.h"

namespace kw {

class Processes {
 public:
  virtual ~Processes() = default;
  // As run_process(), which the real one calls. Any thread may call it.
  virtual ProcessResult run(const Process& process) const = 0;
};

class Host : public Variables {
 public:
  Host() = default;
  // Without `processes`, programs are really started.
  explicit Host(Variables variables, const Processes* processes = nullptr)
      : Variables(std::move(variables)), processes_(processes) {}

  static Host own() { return Host(inherited()); }
  Host with(Variables variables) const { return Host(std::move(variables), processes_); }

  // With these variables, unless the process has its own.
  ProcessResult run(Process process) const;
  // What a program prints when it is asked a question; empty unless it runs and succeeds.
  std::string answer_of(const std::vector<std::string>& argv) const;
  std::optional<fs::path> find(const std::string& program) const;

 private:
  const Processes* processes_ = nullptr;
};

}  // namespace kw
