// The team's cache in Redis.
#include <hiredis/hiredis.h>
#include <openssl/ssl.h>
#include <sys/time.h>

#include <array>
#include <cerrno>
#include <vector>

#include "base/error.h"
#include "base/network.h"
#include "compile/cache/team_cache.h"

namespace kw::cc {
namespace {

// For connecting, and for each read and write.
constexpr timeval patience = {.tv_sec = 3, .tv_usec = 0};

class RedisCache : public TeamCache {
 public:
  explicit RedisCache(TeamSettings settings) : settings_(std::move(settings)) {
    prepare_for_network();
    connect();
  }

  std::optional<std::string> get(const Digest& key) override { return ask({"GET", name_of(key)}); }
  void put(const Digest& key, std::string_view entry) override {
    ask({"SET", name_of(key), entry});
  }

 private:
  using Reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

  static std::string name_of(const Digest& key) { return "kernelwheel:" + key.hex(); }

  void connect() {
    context_.reset(redisConnectWithTimeout(settings_.host.c_str(), settings_.port, patience));
    if (!context_ || context_->err != 0) throw Error(context_ ? context_->errstr : "no memory");
    redisSetTimeout(context_.get(), patience);
    if (settings_.has_tls) {
      tls_ = tls_session(settings_.host, settings_.certificates);
      SSL_set_fd(tls_.get(), context_->fd);
      if (SSL_connect(tls_.get()) != 1) throw Error("TLS fails", tls_fault(tls_.get()));
    }
    if (!settings_.password.empty()) {
      const Reply reply = settings_.user.empty()
                              ? send({"AUTH", settings_.password})
                              : send({"AUTH", settings_.user, settings_.password});
      // Not the server's words, which may quote the command.
      if (reply && reply->type == REDIS_REPLY_ERROR) throw Error("it refuses the password");
      value_of(reply);
    }
    if (settings_.database != 0) value_of(send({"SELECT", std::to_string(settings_.database)}));
  }

  Reply send(const std::vector<std::string_view>& words) {
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    for (const std::string_view word : words) {
      starts.push_back(word.begin());
      sizes.push_back(word.size());
    }
    if (tls_) {
      char* command = nullptr;
      const int size = redisFormatCommandArgv(&command, static_cast<int>(words.size()),
                                              starts.data(), sizes.data());
      const std::unique_ptr<char, decltype(&redisFreeCommand)> owned(command, redisFreeCommand);
      return size > 0 && SSL_write(tls_.get(), command, size) == size
                 ? receive()
                 : Reply(nullptr, freeReplyObject);
    }
    return {static_cast<redisReply*>(redisCommandArgv(
                context_.get(), static_cast<int>(words.size()), starts.data(), sizes.data())),
            freeReplyObject};
  }

  // Debian 12's hiredis has no TLS, so it only words and parses what OpenSSL carries.
  Reply receive() {
    void* reply = nullptr;
    for (std::array<char, 16384> bytes{};
         redisReaderGetReply(context_->reader, &reply) == REDIS_OK && reply == nullptr;) {
      const int size = SSL_read(tls_.get(), bytes.data(), bytes.size());
      if (size <= 0) break;
      redisReaderFeed(context_->reader, bytes.data(), size);
    }
    return {static_cast<redisReply*>(reply), freeReplyObject};
  }

  std::optional<std::string> value_of(const Reply& reply) const {
    if (!reply) throw Error("it does not answer", context_->errstr);
    if (reply->type == REDIS_REPLY_ERROR) throw Error(std::string(reply->str, reply->len));
    if (reply->type != REDIS_REPLY_STRING) return std::nullopt;
    return std::string(reply->str, reply->len);
  }

  std::optional<std::string> ask(const std::vector<std::string_view>& words) {
    Reply reply = send(words);
    // A server may close a connection that stood idle during a long compile.
    if (!reply && errno != EAGAIN) {
      connect();
      reply = send(words);
    }
    return value_of(reply);
  }

  TeamSettings settings_;
  std::unique_ptr<redisContext, decltype(&redisFree)> context_{nullptr, redisFree};
  TlsSession tls_{nullptr, SSL_free};
};

}  // namespace

std::unique_ptr<TeamCache> open_redis_cache(const TeamSettings& settings) {
  return std::make_unique<RedisCache>(settings);
}

}  // namespace kw::cc
