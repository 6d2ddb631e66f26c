// Starting other programs, from argument vectors, and never outliving them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/variables.h"

namespace kw {

struct Process {
  // argv[0] is looked up on the PATH of `variables`, unless it holds a slash.
  std::vector<std::string> argv;
  // This process's own by default.
  std::optional<Variables> variables;
  // Sets more of them, or with nothing unsets one.
  std::map<std::string, std::optional<std::string>> changes;
  fs::path cwd;
  // Is read as stdin.
  const File* input = nullptr;
  // Either takes stdout and stderr instead of the result. If the function throws, the process is
  // killed.
  const File* log = nullptr;
  std::function<void(std::string_view)> on_output;
  // Shares this process's stdin, stdout and stderr. Otherwise stdin is empty.
  bool inherit_streams = false;
  // Runs it in a session of its own, whose every process is killed when it ends, or when this
  // process dies, even of SIGKILL. Otherwise only the child itself dies with this process. The
  // session also stops and goes on when this process does.
  bool own_session = false;
  // Told of each such stop and start, in another process. For what runs outside the session.
  std::function<void(bool is_paused)> on_pause;
  // Kills it once it has run for this many seconds; 0 for never.
  double timeout = 0;
};

struct ProcessResult {
  // As a shell reports it: 128 + the signal for a killed process.
  int exit_code = 0;
  int signal = 0;
  std::string out;
  std::string err;
  // The largest resident size, in bytes, of the process or any child that it waited for.
  std::uint64_t peak_memory = 0;
  // Where it has a timeout: how long it ran, less the time for which this process was stopped.
  double seconds = 0;
  bool timed_out = false;

  bool ok() const { return exit_code == 0; }
};

// Throws only when the program cannot be started.
ProcessResult run_process(const Process& process);

// Runs the program at the path argv[0] in place of this one.
[[noreturn]] void replace_process(std::vector<std::string> argv, const Variables& variables);

// Searches a colon-separated list of folders; this process's PATH by default.
std::optional<fs::path> find_program(const std::string& name,
                                     const std::optional<std::string>& search_path = {});

// For logs and messages: the command as it could be typed.
std::string format_command(const std::vector<std::string>& argv);

}  // namespace kw
