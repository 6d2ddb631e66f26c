#include "compile/cache/s3_signature.h"

#include <openssl/hmac.h>

#include "base/text.h"
#include "base/url.h"
#include "format/byte_source.h"

namespace kw::cc {

namespace {

Digest hmac_of(Bytes key, std::string_view text) {
  Digest digest;
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text).data(), text.size(),
       digest.bytes.data(), nullptr);
  return digest;
}

}  // namespace

HttpClient::Headers signed_headers(const TeamSettings& settings, const std::string& method,
                                   const std::string& path, std::string_view body,
                                   std::time_t now) {
  std::tm utc{};
  gmtime_r(&now, &utc);
  const std::string day =
      format("{:04}{:02}{:02}", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday);
  const std::string time = format("{}T{:02}{:02}{:02}Z", day, utc.tm_hour, utc.tm_min, utc.tm_sec);
  const std::string payload = sha256(body).hex();
  HttpClient::Headers headers = {{"host", std::string(Url::parse(settings.url).value().host)},
                                 {"x-amz-content-sha256", payload},
                                 {"x-amz-date", time}};
  if (!settings.token.empty()) headers["x-amz-security-token"] = settings.token;

  std::string lines;
  for (const auto& [name, value] : headers) lines += format("{}:{}\n", name, value);
  const std::string names =
      join(collect(headers, [](const auto& header) { return header.first; }), ";");
  const std::string request = format("{}\n{}\n\n{}\n{}\n{}", method, path, lines, names, payload);
  const std::string scope = format("{}/{}/s3/aws4_request", day, settings.region);
  Digest key = hmac_of(bytes_of("AWS4" + settings.password), day);
  for (const std::string& part : std::vector<std::string>{
           settings.region, "s3", "aws4_request",
           format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256(request).hex())})
    key = hmac_of(key.bytes, part);
  headers.erase("host");
  headers["authorization"] =
      format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", settings.user,
             scope, names, key.hex());
  return headers;
}

}  // namespace kw::cc
