// A log file that takes notes, and the commands that are run with all that they print.
#pragma once

#include <string>
#include <string_view>

#include "base/process.h"

namespace kw {

class Log {
 public:
  // Starts the file afresh.
  explicit Log(const fs::path& path);

  const fs::path& path() const { return file_.path(); }
  void note(std::string_view line) const;
  // Runs the process in its own session. The result's `out` is what it printed, if it failed.
  ProcessResult run(Process process) const;

 private:
  File file_;
};

// The end of what a program printed, without passwords, for an error's cause.
std::string last_words(std::string_view output);

}  // namespace kw
