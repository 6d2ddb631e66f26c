#include "base/http.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/http.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/network.h"
#include "base/text.h"
#include "base/url.h"

namespace kw {

namespace {

constexpr ev_ssize_t largest_body = ev_ssize_t{4} << 30;

struct PendingResponse {
  HttpClient::Response response;
  bool is_done = false;
};

void take_response(evhttp_request* request, void* argument) {
  auto& pending = *static_cast<PendingResponse*>(argument);
  pending.is_done = true;
  if (request == nullptr) return;
  evbuffer* body = evhttp_request_get_input_buffer(request);
  pending.response = {evhttp_request_get_response_code(request),
                      std::string(evbuffer_get_length(body), '\0')};
  evbuffer_copyout(body, pending.response.body.data(), pending.response.body.size());
}

}  // namespace

struct HttpClient::Connection {
  Connection(const std::string& url, const fs::path& certificates, double timeout) {
    prepare_for_network();
    event_set_log_callback([](int /*severity*/, const char* /*message*/) {});
    const std::unique_ptr<evhttp_uri, decltype(&evhttp_uri_free)> uri(evhttp_uri_parse(url.c_str()),
                                                                      evhttp_uri_free);
    if (!uri || evhttp_uri_get_host(uri.get()) == nullptr) throw Error("its address is no URL");
    const std::string host =
        replace_all(replace_all(evhttp_uri_get_host(uri.get()), "[", ""), "]", "");
    const int port = evhttp_uri_get_port(uri.get());
    bufferevent* stream = nullptr;
    if (url.starts_with("https:")) {
      session = tls_session(host, certificates).release();
      stream = bufferevent_openssl_socket_new(base.get(), -1, session, BUFFEREVENT_SSL_CONNECTING,
                                              BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
      // Without it, libevent would speak plain HTTP.
      if (stream == nullptr) throw std::bad_alloc();
      bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
    }
    link.reset(evhttp_connection_base_bufferevent_new(base.get(), nullptr, stream, host.c_str(),
                                                      port > 0             ? port
                                                      : session != nullptr ? 443
                                                                           : 80));
    if (!link) throw std::bad_alloc();
    evhttp_connection_set_timeout(link.get(), static_cast<int>(std::min(timeout, 1e6)) + 1);
    evhttp_connection_set_max_body_size(link.get(), largest_body);
    evhttp_connection_set_closecb(
        link.get(),
        [](evhttp_connection* /*link*/, void* flag) { *static_cast<bool*>(flag) = true; },
        &is_closed);
  }

  bool is_closed = false;
  // The link owns it.
  ssl_st* session = nullptr;
  std::unique_ptr<event_base, decltype(&event_base_free)> base{event_base_new(), event_base_free};
  std::unique_ptr<evhttp_connection, decltype(&evhttp_connection_free)> link{
      nullptr, evhttp_connection_free};
};

HttpClient::HttpClient(const std::string& url, fs::path certificates, double timeout)
    : certificates_(std::move(certificates)), timeout_(timeout) {
  const auto parts = Url::parse(url);
  if (!parts) throw Error("its address is no URL");
  url_ = format("{}{}", parts->scheme, parts->host);
}

HttpClient::~HttpClient() = default;

HttpClient::Response HttpClient::ask_once(Method method, const std::string& path,
                                          const Headers& headers, std::string_view body) {
  if (!connection_) connection_ = std::make_unique<Connection>(url_, certificates_, timeout_);
  PendingResponse pending;
  evhttp_request* request = evhttp_request_new(take_response, &pending);
  Headers all = headers;
  all["Host"] = Url::parse(url_)->host;
  for (const auto& [name, value] : all) {
    if (value.find_first_of("\r\n") == std::string::npos &&
        evhttp_add_header(evhttp_request_get_output_headers(request), name.c_str(),
                          value.c_str()) == 0)
      continue;
    evhttp_request_free(request);
    throw Error(format("its {} header would hold a line break", name));
  }
  if (!body.empty())
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  constexpr std::array types = {EVHTTP_REQ_GET, EVHTTP_REQ_HEAD, EVHTTP_REQ_PUT};
  bool is_alive =
      evhttp_make_request(connection_->link.get(), request,
                          types.at(static_cast<std::size_t>(method)), path.c_str()) == 0;
  while (is_alive && !pending.is_done)
    is_alive = event_base_loop(connection_->base.get(), EVLOOP_ONCE) == 0;
  const bool has_failed = pending.response.status == 0;
  if (has_failed && connection_->session != nullptr)
    pending.response.body = tls_fault(connection_->session);
  // libevent cannot begin TLS again on a link that has closed.
  if (has_failed || connection_->is_closed) connection_.reset();
  return std::move(pending.response);
}

HttpClient::Response HttpClient::ask(Method method, const std::string& path, const Headers& headers,
                                     std::string_view body) {
  const bool was_open = connection_ != nullptr;
  Response response = ask_once(method, path, headers, body);
  // A server may close a connection that stood idle.
  if (response.status == 0 && was_open) response = ask_once(method, path, headers, body);
  if (response.status == 0) throw Error("it does not answer", response.body);
  return response;
}

}  // namespace kw
