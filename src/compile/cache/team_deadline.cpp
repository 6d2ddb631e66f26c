#include "compile/cache/team_deadline.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <csignal>

#include "base/guard.h"
#include "base/text.h"
#include "base/units.h"

namespace kw::cc {
namespace {

using Opener = std::function<std::unique_ptr<TeamCache>()>;

// Its bytes follow it.
struct Header {
  enum class Kind : std::uint64_t { get, put, value, nothing, fault };

  Kind kind = Kind::nothing;
  Digest key;
  std::uint64_t size = 0;
};
using HeaderBytes = std::array<char, sizeof(Header)>;

struct Message {
  Header header;
  std::string bytes;
};

// One end of the socket, for one request and its answer.
class Exchange {
 public:
  Exchange(int socket, double seconds) : socket_(socket), limit_(seconds) {}

  void send(Header header, std::string_view bytes) {
    header.size = bytes.size();
    const auto head = std::bit_cast<HeaderBytes>(header);
    for (std::string_view rest : {std::string_view(head.data(), head.size()), bytes}) {
      while (!rest.empty()) {
        wait_for(POLLOUT);
        rest.remove_prefix(
            moved(::send(socket_, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL)));
      }
    }
  }

  Message receive() {
    HeaderBytes head{};
    fill(head);
    Message message{std::bit_cast<Header>(head)};
    message.bytes.resize(message.header.size);
    fill(message.bytes);
    return message;
  }

 private:
  void fill(std::span<char> rest) {
    while (!rest.empty()) {
      wait_for(POLLIN);
      rest = rest.subspan(moved(recv(socket_, rest.data(), rest.size(), MSG_DONTWAIT)));
    }
  }

  static std::size_t moved(ssize_t count) {
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    if (count <= 0) throw TeamTimeout("the process that asks it has ended");
    return static_cast<std::size_t>(count);
  }

  void wait_for(short event) {
    constexpr int round_milliseconds = 100;
    // A round takes longer than this only if this process was stopped.
    constexpr double longest_round = 0.5;
    for (pollfd wanted = {socket_, event, 0}; waited_ < limit_;) {
      const Stopwatch round;
      const int ready = poll(&wanted, 1, std::isinf(limit_) ? -1 : round_milliseconds);
      waited_ += std::min(round.seconds(), longest_round);
      if (ready > 0) return;
    }
    throw TeamTimeout(format("it did not answer within {}", format_duration(limit_)),
                      "KERNELWHEEL_CACHE_TEAM_TIMEOUT gives it longer");
  }

  int socket_;
  double limit_;
  double waited_ = 0;
};

Message answer(std::unique_ptr<TeamCache>& cache, const Opener& open, const Message& request) {
  using enum Header::Kind;
  try {
    if (!cache) cache = open();
    if (request.header.kind == put) cache->put(request.header.key, request.bytes);
    auto entry = request.header.kind == get ? cache->get(request.header.key) : std::nullopt;
    return {{entry ? value : nothing}, std::move(entry).value_or("")};
  } catch (const Error& error) {
    return {{fault}, error.summary()};
  }
}

[[noreturn]] void serve(const File& socket, double seconds, const Opener& open) {
  stand_apart(socket);
  try {
    for (std::unique_ptr<TeamCache> cache;;) {
      Exchange exchange(STDIN_FILENO, INFINITY);
      const Message request = exchange.receive();
      // In case nobody is left to end it.
      alarm(static_cast<unsigned>(std::min(seconds * 2, 1e6)) + 1);
      const Message reply = answer(cache, open, request);
      alarm(0);
      exchange.send(reply.header, reply.bytes);
    }
  } catch (...) {
    _exit(0);
  }
}

class RemoteCache : public TeamCache {
 public:
  RemoteCache(double seconds, const Opener& open) : seconds_(seconds) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw Error::system("cannot make a socket", errno);
    socket_ = File(ends[0], "socket");
    const File other(ends[1], "socket");
    pid_ = fork();
    if (pid_ < 0) throw Error::system("cannot start a process", errno);
    if (pid_ == 0) serve(other, seconds, open);
  }

  ~RemoteCache() override {
    kill(pid_, SIGKILL);
    // One that hangs in the kernel may not die for as long as the mount is gone.
    waitpid(pid_, nullptr, is_busy_ ? WNOHANG : 0);
  }

  std::optional<std::string> get(const Digest& key) override {
    return ask({Header::Kind::get, key}, "");
  }
  void put(const Digest& key, std::string_view entry) override {
    ask({Header::Kind::put, key}, entry);
  }

  std::optional<std::string> ask(const Header& request, std::string_view bytes) {
    Exchange exchange(socket_.descriptor(), seconds_);
    is_busy_ = true;
    exchange.send(request, bytes);
    Message reply = exchange.receive();
    is_busy_ = false;
    if (reply.header.kind == Header::Kind::fault) throw Error(reply.bytes);
    if (reply.header.kind == Header::Kind::nothing) return std::nullopt;
    return std::move(reply.bytes);
  }

 private:
  double seconds_;
  File socket_;
  pid_t pid_ = 0;
  bool is_busy_ = false;
};

}  // namespace

std::unique_ptr<TeamCache> with_deadline(double seconds, const Opener& open) {
  auto cache = std::make_unique<RemoteCache>(seconds, open);
  cache->ask({Header::Kind::nothing}, "");
  return cache;
}

}  // namespace kw::cc
