#include "compile/cache/team_cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/network.h"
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
                      "give a folder's absolute path, redis://HOST:PORT/DATABASE, "
                      "s3://BUCKET/PREFIX or https://HOST/PATH");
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

void read_redis_address(const Url& url, TeamSettings& settings) {
  const std::string whole = format("{}{}", url.host, url.rest);
  std::string_view address = whole;
  if (address.ends_with('/')) address.remove_suffix(1);
  settings.kind = TeamSettings::Kind::redis;
  settings.has_tls = url.scheme == "rediss://";
  settings.database = cut_number(address, '/', "database").value_or(0);
  settings.port = static_cast<int>(cut_number(address, ':', "port").value_or(settings.port));
  if (address.ends_with(']') && consume(address, "[")) address.remove_suffix(1);
  if (address.empty()) throw bad_address("it names no host");
  settings.host = address;
}

std::string without_final_slashes(std::string_view text) {
  return std::string(text.substr(0, text.find_last_not_of('/') + 1));
}

void read_http_address(const Url& url, const Variables& variables, TeamSettings& settings) {
  settings.kind = TeamSettings::Kind::http;
  settings.url = without_final_slashes(
      format("{}{}{}", url.scheme, url.host, percent_encoded(url.rest, "/%")));
  settings.token = trim(variables.get("KERNELWHEEL_CACHE_TEAM_TOKEN").value_or(""));
  const std::string host = split(url.host, ':').front();
  const bool is_loopback =
      host == "localhost" || url.host.starts_with("[::1]") ||
      (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
  if (url.scheme == "http://" && !is_loopback &&
      !(settings.token.empty() && settings.password.empty()))
    throw bad_address("http:// would show its token or password to the network");
}

void read_s3_address(const Url& url, const Variables& variables, TeamSettings& settings) {
  const auto first_of = [&](const char* name, const char* other = "") {
    return std::string(trim(variables.get(name).value_or(variables.get(other).value_or(""))));
  };
  if (!url.login.empty())
    throw bad_address("S3's keys belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  settings.kind = TeamSettings::Kind::s3;
  settings.region = first_of("AWS_REGION", "AWS_DEFAULT_REGION");
  if (settings.region.empty()) settings.region = "us-east-1";
  std::string endpoint = without_final_slashes(first_of("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"));
  if (!endpoint.empty() &&
      (!matches_any({"http://?*", "https://?*"}, endpoint) || contains(endpoint, "@")))
    throw bad_address("AWS_ENDPOINT_URL must begin with https:// or http://, and hold no login");
  // AWS's certificate does not cover a bucket with a dot as a host.
  if (endpoint.empty() && contains(url.host, "."))
    endpoint = format("https://s3.{}.amazonaws.com", settings.region);
  settings.url = endpoint.empty()
                     ? format("https://{}.s3.{}.amazonaws.com", url.host, settings.region)
                     : format("{}/{}", endpoint, url.host);
  settings.url += without_final_slashes(percent_encoded(url.rest, "/"));
  settings.user = first_of("AWS_ACCESS_KEY_ID");
  settings.password = first_of("AWS_SECRET_ACCESS_KEY");
  settings.token = first_of("AWS_SESSION_TOKEN");
  if (settings.user.empty() != settings.password.empty())
    throw bad_address("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set");
  settings.read_only = settings.user.empty();
  if (const std::string bundle = first_of("AWS_CA_BUNDLE"); !bundle.empty())
    settings.certificates = absolute_path(bundle);
}

}  // namespace

std::string TeamSettings::str() const {
  if (kind == Kind::redis)
    return format("redis{}://{}:{}/{}", has_tls ? "s" : "", host, port, database);
  return kind == Kind::folder ? folder.native() : url;
}

TeamSettings parse_team_address(std::string_view address, const Variables& variables) {
  if (address.starts_with('/')) return {.folder = address};
  const auto url = Url::parse(address);
  if (!url || !matches_any({"redis://", "rediss://", "s3://", "http://", "https://"},
                           std::string(url->scheme)))
    throw bad_address(
        "it starts with neither / nor redis://, rediss://, s3://, http:// or https://");
  TeamSettings settings{.certificates = trusted_certificates(variables)};
  if (url->password()) settings.user = login_part(url->user());
  settings.password = variables.get("KERNELWHEEL_CACHE_TEAM_PASSWORD")
                          .value_or(login_part(url->password().value_or(url->login)));
  if (url->scheme.starts_with("redis")) {
    read_redis_address(*url, settings);
    return settings;
  }
  if (url->host.empty()) throw bad_address("it names no host");
  if (url->rest.find_first_of("?#") != std::string_view::npos) throw bad_address("it has a query");
  (url->scheme == "s3://" ? read_s3_address : read_http_address)(*url, variables, settings);
  return settings;
}

std::unique_ptr<TeamCache> open_team_cache(const TeamSettings& settings) {
  return with_deadline(settings.timeout, [&]() -> std::unique_ptr<TeamCache> {
    if (settings.kind == TeamSettings::Kind::redis) return open_redis_cache(settings);
    if (settings.kind != TeamSettings::Kind::folder) return open_http_cache(settings);
    return std::make_unique<FolderCache>(settings);
  });
}

}  // namespace kw::cc
