// The team's cache in S3, or on any server that takes GET and PUT.
#include <openssl/evp.h>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "compile/cache/s3_signature.h"
#include "compile/cache/team_cache.h"
#include "format/byte_source.h"

namespace kw::cc {

namespace {

std::string base64_of(std::string_view text) {
  ByteBuffer encoded((text.size() * 2) + 4);
  encoded.resize(
      EVP_EncodeBlock(encoded.data(), bytes_of(text).data(), static_cast<int>(text.size())));
  return std::string(text_of(encoded));
}

// The one word of S3's answer that cannot quote a secret.
std::string s3_error_code(std::string_view body) {
  body.remove_prefix(std::min(body.find("<Code>"), body.size()));
  if (!consume(body, "<Code>")) return {};
  const std::string code(body.substr(0, body.find('<')));
  return code.size() > 64 || matches_glob("*[!A-Za-z]*", code) ? "" : code;
}

class HttpCache : public TeamCache {
 public:
  explicit HttpCache(const TeamSettings& settings)
      : settings_(settings), client_(settings.url, settings.certificates, settings.timeout) {}

  std::optional<std::string> get(const Digest& key) override {
    HttpClient::Response response = ask(HttpClient::Method::get, key, {});
    if (response.status == 200) return std::move(response.body);
    const std::string code = s3_error_code(response.body);
    // To those who may not list a bucket, S3 does not admit that a key is missing.
    const bool is_hidden = response.status == 403 && code == "AccessDenied";
    if (is_hidden || (response.status == 404 && code != "NoSuchBucket")) return std::nullopt;
    throw refusal(response);
  }

  void put(const Digest& key, std::string_view entry) override {
    const HttpClient::Response response = ask(HttpClient::Method::put, key, entry);
    if (response.status / 100 != 2) throw refusal(response);
  }

 private:
  static Error refusal(const HttpClient::Response& response) {
    const std::string code = s3_error_code(response.body);
    return Error(format("it answers {}", response.status),
                 code == "PermanentRedirect" ? "the bucket is not in AWS_REGION" : code);
  }

  HttpClient::Response ask(HttpClient::Method method, const Digest& key, std::string_view body) {
    const std::string path = format("{}/{}", Url::parse(settings_.url).value().rest, key.hex());
    HttpClient::Headers headers;
    if (settings_.kind == TeamSettings::Kind::s3) {
      if (!settings_.user.empty())
        headers = signed_headers(settings_, method == HttpClient::Method::put ? "PUT" : "GET", path,
                                 body, std::time(nullptr));
    } else if (!settings_.token.empty()) {
      headers["authorization"] = "Bearer " + settings_.token;
    } else if (!settings_.password.empty()) {
      headers["authorization"] =
          "Basic " + base64_of(format("{}:{}", settings_.user, settings_.password));
    }
    HttpClient::Response response = client_.ask(method, path, headers, body);
    // S3 fails now and then by design, and asks for a second try.
    return response.status == 500 || response.status == 503
               ? client_.ask(method, path, headers, body)
               : response;
  }

  TeamSettings settings_;
  HttpClient client_;
};

}  // namespace

std::unique_ptr<TeamCache> open_http_cache(const TeamSettings& settings) {
  return std::make_unique<HttpCache>(settings);
}

}  // namespace kw::cc
