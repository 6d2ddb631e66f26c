// What the clients of servers share: name lookups in a static program, and TLS through OpenSSL.
#pragma once

#include <memory>
#include <string>

#include "base/file.h"
#include "base/variables.h"

struct ssl_st;

namespace kw {

// Before the first connection of a process.
void prepare_for_network();

// SSL_CERT_FILE, or else this system's certificates; empty if it has none.
fs::path trusted_certificates(const Variables& variables);

using TlsSession = std::unique_ptr<ssl_st, void (*)(ssl_st*)>;

// Not yet connected. Its handshake fails unless the certificate is trusted, and is for `host`.
TlsSession tls_session(const std::string& host, const fs::path& certificates);

// Why a session failed, as far as OpenSSL knows.
std::string tls_fault(const ssl_st* session);

}  // namespace kw
