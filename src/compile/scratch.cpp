#include "compile/scratch.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace kw::cc {

Scratch::Scratch() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const File reader(ends[0], "a pipe");
  lifeline_ = File(ends[1], "a pipe");
  janitor_ = fork();
  if (janitor_ != 0) return;

  // Out of reach of Ctrl-C, and holding neither the build's pipes nor the launcher's locks.
  setsid();
  dup2(reader.descriptor(), STDIN_FILENO);
  if (syscall(SYS_close_range, 1U, ~0U, 0U) != 0) {
    for (int descriptor = 1; descriptor < 4096; ++descriptor) close(descriptor);
  }
  char byte = 0;
  TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1));
  // The compilers are being killed meanwhile, and may still write.
  usleep(200'000);
  std::error_code ignored;
  fs::remove_all(path(), ignored);
  _exit(0);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path(), ignored);
  if (janitor_ <= 0) return;
  kill(janitor_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(janitor_, nullptr, 0));
}

}  // namespace kw::cc
