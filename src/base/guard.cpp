#include "base/guard.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

bool is_stopped(pid_t process) {
  const std::string status = try_read_file(format("/proc/{}/stat", process)).value_or("");
  // The state follows the program's name, which may hold anything.
  const std::size_t name_end = status.rfind(')');
  return name_end != std::string::npos && status.substr(name_end, 3) == ") T";
}

// SIGSTOP cannot be caught, so the guard looks. That also passes a stop down through nested
// sessions, each of which has a guard outside it.
void wait_for_end(pid_t parent, const std::function<void(bool)>& on_pause) {
  constexpr int milliseconds_between_looks = 50;
  pollfd lifeline = {STDIN_FILENO, POLLIN, 0};
  bool is_paused = false;
  while (poll(&lifeline, 1, on_pause ? milliseconds_between_looks : -1) <= 0) {
    if (on_pause && is_stopped(parent) != is_paused) on_pause(is_paused = !is_paused);
  }
  // What is paused could not end.
  if (is_paused) on_pause(false);
}

}  // namespace

void stand_apart(const File& input, const File* kept) {
  setsid();
  int first_closed = STDERR_FILENO + 1;
  dup2(input.descriptor(), STDIN_FILENO);
  if (kept != nullptr) {
    dup2(kept->descriptor(), first_closed);
    fcntl(first_closed++, F_SETFD, 0);
  }
  if (syscall(SYS_close_range, first_closed, ~0U, 0U) != 0) {
    for (int descriptor = first_closed; descriptor < 4096; ++descriptor) close(descriptor);
  }
  close(STDOUT_FILENO);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::system("cannot make a pipe", errno);
  reader = File(ends[0], "a pipe");
  writer = File(ends[1], "a pipe");
}

Guard::Guard(const std::function<void()>& last_work, const File* kept,
             const std::function<void(bool)>& on_pause)
    : pid_(fork()) {
  if (pid_ != 0) return;
  stand_apart(lifeline_.reader, kept);
  try {
    wait_for_end(getppid(), on_pause);
    last_work();
  } catch (...) {
    // It must never return into its parent's code.
    _exit(1);
  }
  _exit(0);
}

Guard::~Guard() {
  lifeline_.writer = File();
  if (is_watching()) TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void Guard::dismiss() const {
  if (is_watching()) kill(pid_, SIGKILL);
}

}  // namespace kw
