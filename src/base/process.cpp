#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <exception>

#include "base/error.h"
#include "base/guard.h"
#include "base/session.h"
#include "base/text.h"
#include "base/units.h"

namespace kw {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> assignments_of(const Variables& variables) {
  std::vector<std::string> assignments;
  for (const auto& [key, value] : variables) assignments.push_back(key + "=" + value);
  return assignments;
}

// Starts the child on the given stdin, stdout and stderr, and returns once it has exec'd.
pid_t spawn(const Process& process, const std::array<int, 3>& streams) {
  Variables variables = process.variables ? *process.variables : Variables::inherited();
  for (const auto& [key, value] : process.changes)
    value ? variables.set(key, *value) : variables.unset(key);
  const std::string& name = process.argv.at(0);
  const auto program =
      contains(name, "/") ? fs::path(name) : find_program(name, variables.get("PATH"));
  if (!program) {
    throw Error(format("cannot run {}", name), "it is not on PATH", "install it, or fix PATH");
  }
  std::vector<std::string> arguments = process.argv;
  std::vector<std::string> assignments = assignments_of(variables);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(assignments);

  Pipe status;
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) throw Error::system(format("cannot run {}", name), errno);
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(127);
    if (process.own_session) setsid();
    for (int target = 0; target < 3; ++target) dup2(streams[target], target);
    if (process.cwd.empty() || chdir(process.cwd.c_str()) == 0) {
      execve(program->c_str(), argv.data(), envp.data());
    }
    const int code = errno;
    TEMP_FAILURE_RETRY(write(status.writer.descriptor(), &code, sizeof code));
    _exit(127);
  }
  status.writer = File();
  int code = 0;
  if (TEMP_FAILURE_RETRY(read(status.reader.descriptor(), &code, sizeof code)) > 0) {
    TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
    throw Error::system(format("cannot run {}", name), code);
  }
  return pid;
}

// It is not reaped, so that its id cannot be reused while the guard looks for its session.
bool has_ended(pid_t pid, bool wait = false) {
  siginfo_t info{};
  const int options = WEXITED | WNOWAIT | (wait ? 0 : WNOHANG);
  return TEMP_FAILURE_RETRY(waitid(P_PID, static_cast<id_t>(pid), &info, options)) != 0 ||
         info.si_pid != 0;
}

// Reads both pipes to their end, or until the time runs out.
void follow(const Process& process, pid_t pid, const File& out, const File& err,
            ProcessResult& result) {
  constexpr int longest_wait = 100;
  // A round takes longer than this only if this process was stopped.
  constexpr double longest_round = 0.5;
  // A daemon that the program started may hold the pipes for ever.
  constexpr double grace = 1;
  std::array<pollfd, 2> pipes = {{{out.descriptor(), POLLIN, 0}, {err.descriptor(), POLLIN, 0}}};
  std::array<char, 1U << 16U> buffer;
  double seconds_past_end = 0;
  for (int quiet_rounds = 0; seconds_past_end < grace;) {
    const bool is_open = pipes[0].fd >= 0 || pipes[1].fd >= 0;
    if (!is_open && process.timeout <= 0) return;
    const bool is_over = has_ended(pid);
    if (!is_open && is_over) return;
    if (!is_over && process.timeout > 0 && result.seconds >= process.timeout) {
      result.timed_out = true;
      return;
    }
    const Stopwatch round;
    if (!is_open) quiet_rounds = std::min(quiet_rounds + 1, longest_wait);
    const int ready = poll(pipes.data(), pipes.size(), is_open ? longest_wait : quiet_rounds);
    for (std::size_t i = 0; ready > 0 && i < pipes.size(); ++i) {
      if (pipes[i].revents == 0) continue;
      const std::string_view bytes(buffer.data(), (i == 0 ? out : err).read(buffer));
      if (bytes.empty()) pipes[i].fd = -1;
      if (process.on_output) {
        process.on_output(bytes);
      } else {
        (i == 0 ? result.out : result.err).append(bytes);
      }
    }
    (is_over ? seconds_past_end : result.seconds) += std::min(round.seconds(), longest_round);
  }
}

}  // namespace

ProcessResult run_process(const Process& process) {
  const File nothing = File::open_to_read("/dev/null");
  Pipe out;
  Pipe err;
  std::array<int, 3> streams = {(process.input != nullptr ? *process.input : nothing).descriptor(),
                                out.writer.descriptor(), err.writer.descriptor()};
  if (process.on_output) streams[2] = streams[1];
  if (process.log != nullptr) streams[1] = streams[2] = process.log->descriptor();
  if (process.inherit_streams) streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};

  const pid_t pid = spawn(process, streams);
  out.writer = File();
  err.writer = File();
  ProcessResult result;
  std::exception_ptr failure;
  {
    Session session(pid);
    const auto pause = [&](bool is_paused) {
      if (process.on_pause) process.on_pause(is_paused);
      is_paused ? session.stop() : session.resume();
    };
    std::optional<Guard> guard;
    if (process.own_session) guard.emplace([&] { session.end(); }, nullptr, pause);
    try {
      follow(process, pid, out.reader, err.reader, result);
    } catch (...) {
      failure = std::current_exception();
    }
    if (failure || result.timed_out) kill(pid, SIGKILL);
    has_ended(pid, true);
  }
  int status = 0;
  rusage usage{};
  if (TEMP_FAILURE_RETRY(wait4(pid, &status, 0, &usage)) < 0) {
    throw Error::system(format("cannot learn how {} ended", process.argv[0]), errno);
  }
  if (failure) std::rethrow_exception(failure);
  result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  result.exit_code = result.signal != 0 ? 128 + result.signal : WEXITSTATUS(status);
  result.peak_memory = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
  return result;
}

void replace_process(std::vector<std::string> argv, const Variables& variables) {
  std::vector<std::string> assignments = assignments_of(variables);
  execve(argv.at(0).c_str(), pointers_to(argv).data(), pointers_to(assignments).data());
  const int code = errno;
  throw Error::system(format("cannot run {}", argv[0]), code);
}

std::optional<fs::path> find_program(const std::string& name,
                                     const std::optional<std::string>& search_path) {
  const std::string folders = search_path.value_or(own_variable("PATH").value_or("/usr/bin:/bin"));
  for (const std::string& folder : split_any(folders, ":")) {
    const fs::path candidate = fs::path(folder) / name;
    if (is_executable(candidate)) return fs::absolute(candidate);
  }
  return std::nullopt;
}

std::string format_command(const std::vector<std::string>& argv) {
  return join(collect(argv, shell_quote), " ");
}

}  // namespace kw
