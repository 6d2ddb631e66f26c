// Requests to one HTTP or HTTPS server, one at a time over a kept connection, through libevent.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/file.h"

namespace kw {

class HttpClient {
 public:
  enum class Method : std::uint8_t { get, head, put };
  using Headers = std::map<std::string, std::string>;
  struct Response {
    int status = 0;
    std::string body;
  };

  // Only the scheme, the host and the port of `url` count.
  HttpClient(const std::string& url, fs::path certificates, double timeout);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  // Throws if there is no answer. It follows no redirect, so no header reaches another host.
  Response ask(Method method, const std::string& path, const Headers& headers = {},
               std::string_view body = {});

 private:
  struct Connection;

  Response ask_once(Method method, const std::string& path, const Headers& headers,
                    std::string_view body);

  std::string url_;
  fs::path certificates_;
  double timeout_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace kw
