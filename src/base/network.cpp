#include "base/network.h"

#include <nss.h>
#include <openssl/ssl.h>

#include <csignal>

#include "base/error.h"
#include "base/text.h"

namespace kw {

void prepare_for_network() {
  // A static program cannot load the host's other resolvers.
  __nss_configure_lookup("hosts", "files dns");
  // A handler, not SIG_IGN, which compilers would inherit.
  std::signal(SIGPIPE, [](int /*signal*/) {});
}

fs::path trusted_certificates(const Variables& variables) {
  if (const auto file = variables.get("SSL_CERT_FILE")) return absolute_path(*file);
  // OpenSSL's own default is that of the system which built this program.
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (is_file(file)) return file;
  }
  return {};
}

TlsSession tls_session(const std::string& host, const fs::path& certificates) {
  // The system's configuration may name modules, which a static program cannot load.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                                  SSL_CTX_free);
  if (!context || SSL_CTX_load_verify_file(context.get(), certificates.c_str()) != 1)
    throw Error(format("no certificates can be read from \"{}\"", certificates),
                "SSL_CERT_FILE names them");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  TlsSession session(SSL_new(context.get()), SSL_free);
  if (!session || SSL_set1_host(session.get(), host.c_str()) != 1)
    throw Error(format("{} is no name for TLS", host));
  SSL_set_tlsext_host_name(session.get(), host.c_str());
  return session;
}

std::string tls_fault(const ssl_st* session) {
  const long result = SSL_get_verify_result(session);
  return result == X509_V_OK
             ? ""
             : format("its certificate is not trusted: {}", X509_verify_cert_error_string(result));
}

}  // namespace kw
