#include "compile/cache/team_cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "compile/cache/entry.h"
#include "compile/cache/team_deadline.h"

namespace kw::cc {
namespace {

class FolderCache : public TeamCache {
 public:
  explicit FolderCache(const TeamSettings& settings) : settings_(settings) {
    // Not made here: it would hide a share that is not mounted.
    if (!is_folder(settings.folder)) throw Error("there is no such folder");
  }

  std::optional<std::string> get(const Digest& key) override {
    const fs::path path = entry_path(settings_.folder, key);
    if (!settings_.read_only) utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
    return try_read_file(path);
  }

  void put(const Digest& key, std::string_view entry) override {
    write_file(entry_path(settings_.folder, key), entry);
  }

 private:
  TeamSettings settings_;
};

Error bad_address(const std::string& cause) {
  return Error::usage("KERNELWHEEL_CACHE_TEAM is not the address of a cache", cause,
                      "give a folder's absolute path, or redis://HOST:PORT/DATABASE");
}

std::string login_part(std::string_view text) {
  std::string decoded = percent_decoded(text);
  // Each escape is two characters longer than its byte.
  if (std::ssize(text) != std::ssize(decoded) + 2 * std::ranges::count(text, '%'))
    throw bad_address("a % in it is not followed by two hex digits");
  return decoded;
}

// Cuts `text` at its last `separator`, and reads what followed as a number.
std::optional<unsigned> cut_number(std::string_view& text, char separator, const char* name) {
  const std::size_t at = text.rfind(separator);
  if (at == std::string_view::npos || text.ends_with(']')) return std::nullopt;
  const auto number = parse_number(text.substr(at + 1));
  if (!number || *number > 65535) throw bad_address(format("its {} is not a number", name));
  text = text.substr(0, at);
  return static_cast<unsigned>(*number);
}

}  // namespace

std::string TeamSettings::str() const {
  return host.empty() ? folder.native() : format("redis://{}:{}/{}", host, port, database);
}

TeamSettings parse_team_address(std::string_view address) {
  if (address.starts_with('/')) return {.folder = address};
  const auto url = Url::parse(address);
  if (!url || url->scheme != "redis://") throw bad_address("it starts with neither / nor redis://");
  TeamSettings settings;
  if (url->password()) settings.user = login_part(url->user());
  settings.password = login_part(url->password().value_or(url->login));
  address = address.substr(address.size() - url->host.size() - url->rest.size());
  if (address.ends_with('/')) address.remove_suffix(1);
  settings.database = cut_number(address, '/', "database").value_or(0);
  settings.port = static_cast<int>(cut_number(address, ':', "port").value_or(settings.port));
  if (address.ends_with(']') && consume(address, "[")) address.remove_suffix(1);
  if (address.empty()) throw bad_address("it names no host");
  settings.host = address;
  return settings;
}

std::unique_ptr<TeamCache> open_team_cache(const TeamSettings& settings) {
  return with_deadline(settings.timeout, [&]() -> std::unique_ptr<TeamCache> {
    if (!settings.host.empty()) return open_redis_cache(settings);
    return std::make_unique<FolderCache>(settings);
  });
}

}  // namespace kw::cc
