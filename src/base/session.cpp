#include "base/session.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>
#include <vector>

#include "base/text.h"

namespace kw {
namespace {

// A signal is sent again for processes forked meanwhile. Unreaped ones stay listed for ever.
constexpr int most_rounds = 20;
constexpr useconds_t pause_between_rounds = 5000;

// Returns those that got it.
std::vector<pid_t> signal_session(pid_t session, int signal) {
  const int folder = open("/proc", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 8192> buffer{};
  std::vector<pid_t> found;
  for (ssize_t size = 0; (size = getdents64(folder, buffer.data(), buffer.size())) > 0;) {
    for (std::size_t at = 0; at < static_cast<std::size_t>(size);) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      at += entry->d_reclen;
      const auto pid = static_cast<pid_t>(parse_number(entry->d_name).value_or(0));
      if (pid > 0 && getsid(pid) == session && kill(pid, signal) == 0) found.push_back(pid);
    }
  }
  close(folder);
  return found;
}

}  // namespace

void Session::stop() {
  for (int round = 0; round < most_rounds; ++round) {
    const std::size_t before = stopped_.size();
    for (const pid_t pid : signal_session(leader_, SIGSTOP)) stopped_.insert(pid);
    if (stopped_.size() == before) return;
    usleep(pause_between_rounds);
  }
}

void Session::resume() {
  for (const pid_t pid : std::exchange(stopped_, {})) kill(pid, SIGCONT);
}

void Session::end() {
  for (int round = 0; round < most_rounds; ++round) {
    std::vector<pid_t> others = signal_session(leader_, SIGKILL);
    std::erase(others, leader_);
    if (others.empty()) break;
    usleep(pause_between_rounds);
  }
  resume();
}

}  // namespace kw
