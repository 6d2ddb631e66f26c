// A log file that takes notes, and the commands that are run with all that they print. Secrets
// are hidden on the way in.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/host.h"
#include "base/secrets.h"

namespace kw {

// For one thread at a time.
class Log {
 public:
  // Starts the file afresh.
  Log(const fs::path& path, Host host);

  const Host& host() const { return host_; }
  const fs::path& path() const { return file_.path(); }
  void note(std::string_view line) const;
  // Runs the process in its own session. The result's `out` is the end of what it printed, and its
  // on_output gets all of that, in whole lines. Throws once the time limit is reached.
  ProcessResult run(Process process) const;

  // Has learnt those of each command that was run, and of its variables.
  SecretFilter& secrets() const { return secrets_; }

  // The commands from now on may take `seconds` together; 0 for any time. `setting` gave that.
  void limit_time(const std::string& setting, double seconds);
  // Whatever that limit is, they end at this time, in seconds since 1970; 0 for never.
  void end_at(std::int64_t deadline) { deadline_ = deadline; }
  // Set once they have taken longer. A caller of run() may have wrapped it in words of its own.
  const std::optional<Error>& overrun() const { return overrun_; }

 private:
  File file_;
  Host host_;
  mutable SecretFilter secrets_;
  std::string limit_setting_;
  double limit_ = 0;
  std::int64_t deadline_ = 0;
  mutable double seconds_taken_ = 0;
  mutable std::optional<Error> overrun_;
};

// The end of what a program printed, without secrets, for an error's cause.
std::string last_words(std::string_view output);

}  // namespace kw
