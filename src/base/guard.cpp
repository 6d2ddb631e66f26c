#include "base/guard.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/error.h"

namespace kw {
namespace {

// Leaves the lifeline as stdin, /dev/null as stdout and stderr, and `kept` after them.
void keep_only(const File& lifeline, const File* kept) {
  int first_closed = STDERR_FILENO + 1;
  dup2(lifeline.descriptor(), STDIN_FILENO);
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

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::system("cannot make a pipe", errno);
  reader = File(ends[0], "a pipe");
  writer = File(ends[1], "a pipe");
}

Guard::Guard(const std::function<void()>& last_work, const File* kept) : pid_(fork()) {
  if (pid_ != 0) return;
  setsid();
  keep_only(lifeline_.reader, kept);
  char byte = 0;
  TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1));
  try {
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
