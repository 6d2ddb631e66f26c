// A cache that several machines share, behind each one's own: a folder, Redis, S3 or HTTP.
//
// It holds sealed entries (entry.h). A folder has them as entries/ab/cdef..., as the local cache
// does; Redis has them as strings under `kernelwheel:` and the key in hex; S3 and HTTP have
// them under the key in hex, right below the address.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/sha256.h"
#include "base/variables.h"

namespace kw::cc {

struct TeamSettings {
  enum class Kind : std::uint8_t { folder, redis, http, s3 };

  Kind kind = Kind::folder;
  fs::path folder;
  // Redis's.
  std::string host;
  bool has_tls = false;
  int port = 6379;
  unsigned database = 0;
  // HTTP's and S3's, without a login or a final slash.
  std::string url;
  std::string region;
  // For S3: the access key, its secret, and the session's token.
  std::string user;
  std::string password;
  std::string token;
  fs::path certificates;
  bool read_only = false;
  // For each request, in seconds.
  double timeout = 10;

  // Without the user and the password.
  std::string str() const;
};

// An absolute path, redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], http[s]://HOST/PATH or
// s3://BUCKET[/PREFIX]. `variables` have the secrets, and S3's endpoint. No error repeats either.
TeamSettings parse_team_address(std::string_view address, const Variables& variables = {});

// Both calls throw when the cache cannot be used.
class TeamCache {
 public:
  TeamCache() = default;
  TeamCache(const TeamCache&) = delete;
  TeamCache& operator=(const TeamCache&) = delete;
  virtual ~TeamCache() = default;

  virtual std::optional<std::string> get(const Digest& key) = 0;
  virtual void put(const Digest& key, std::string_view entry) = 0;
};

// Opening it and each call keep to the timeout: see team_deadline.h.
std::unique_ptr<TeamCache> open_team_cache(const TeamSettings& settings);
std::unique_ptr<TeamCache> open_redis_cache(const TeamSettings& settings);
std::unique_ptr<TeamCache> open_http_cache(const TeamSettings& settings);

}  // namespace kw::cc
