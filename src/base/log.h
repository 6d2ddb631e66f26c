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

// Replaces the user and password of each URL in `text` with "***".
std::string hide_credentials(std::string_view text);

}  // namespace kw
