#include "base/process.h"

#include <dirent.h>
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

#include "base/error.h"
#include "base/guard.h"
#include "base/text.h"
#include "base/units.h"

namespace kw {
namespace {

// Kills each live process of a session, and says whether it had any besides its leader.
bool kill_session(pid_t session) {
  const int folder = open("/proc", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 8192> buffer{};
  bool found = false;
  for (ssize_t size = 0; (size = getdents64(folder, buffer.data(), buffer.size())) > 0;) {
    for (std::size_t at = 0; at < static_cast<std::size_t>(size);) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      at += entry->d_reclen;
      const auto pid = static_cast<pid_t>(parse_number(entry->d_name).value_or(0));
      if (pid > 0 && getsid(pid) == session && kill(pid, SIGKILL) == 0) found |= pid != session;
    }
  }
  close(folder);
  return found;
}

// A process group would not do: ninja gives each compiler a group of its own.
void end_session(pid_t session) {
  // Repeated for processes forked meanwhile; bounded, as unreaped ones stay listed.
  for (int round = 0; round < 20 && kill_session(session); ++round) usleep(5000);
}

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
  const Variables variables = process.variables.value_or(Variables::inherited());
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

// Reads both pipes to their end. False if the time ran out first.
bool capture(const File& out, const File& err, double timeout, ProcessResult& result) {
  std::array<pollfd, 2> pipes = {{{out.descriptor(), POLLIN, 0}, {err.descriptor(), POLLIN, 0}}};
  std::array<char, 1U << 16U> buffer;
  const Stopwatch stopwatch;
  while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
    const double left = timeout - stopwatch.seconds();
    if (timeout > 0 && left <= 0) return false;
    const int wait = timeout > 0 ? static_cast<int>(left * 1000) + 1 : -1;
    if (poll(pipes.data(), pipes.size(), wait) <= 0) continue;
    for (std::size_t i = 0; i < pipes.size(); ++i) {
      if (pipes[i].revents == 0) continue;
      const std::size_t count = (i == 0 ? out : err).read(buffer);
      (i == 0 ? result.out : result.err).append(buffer.data(), count);
      if (count == 0) pipes[i].fd = -1;
    }
  }
  return true;
}

}  // namespace

ProcessResult run_process(const Process& process) {
  const File nothing = File::open_to_read("/dev/null");
  Pipe out;
  Pipe err;
  std::array<int, 3> streams = {nothing.descriptor(), out.writer.descriptor(),
                                err.writer.descriptor()};
  if (process.log != nullptr) streams[1] = streams[2] = process.log->descriptor();
  if (process.inherit_streams) streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};

  const pid_t pid = spawn(process, streams);
  out.writer = File();
  err.writer = File();
  ProcessResult result;
  {
    std::optional<Guard> guard;
    if (process.own_session) guard.emplace([pid] { end_session(pid); });
    if (!capture(out.reader, err.reader, process.timeout, result)) kill(pid, SIGKILL);
    // Not reaped yet, so that its id cannot be reused while the guard looks for its session.
    siginfo_t info{};
    TEMP_FAILURE_RETRY(waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOWAIT));
  }
  int status = 0;
  rusage usage{};
  if (TEMP_FAILURE_RETRY(wait4(pid, &status, 0, &usage)) < 0) {
    throw Error::system(format("cannot learn how {} ended", process.argv[0]), errno);
  }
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
  std::vector<std::string> words(argv.size());
  std::ranges::transform(argv, words.begin(), shell_quote);
  return join(words, " ");
}

}  // namespace kw
