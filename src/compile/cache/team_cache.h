// A cache that several machines share, behind each one's own: a folder, or Redis.
//
// It holds sealed entries (entry.h). A folder has them as entries/ab/cdef..., as the local cache
// does; Redis has them as strings under `kernelwheel:` and the key in hex.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/sha256.h"

namespace kw::cc {

struct TeamSettings {
  // Either a folder, or a host.
  fs::path folder;
  std::string host;
  int port = 6379;
  unsigned database = 0;
  std::string user;
  std::string password;
  bool read_only = false;
  // For each request, in seconds.
  double timeout = 10;

  // Without the user and the password.
  std::string str() const;
};

// An absolute path, or redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]. No error repeats it.
TeamSettings parse_team_address(std::string_view address);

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

}  // namespace kw::cc
