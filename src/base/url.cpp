#include "base/url.h"

#include <cctype>
#include <charconv>

#include "base/text.h"

namespace kw {

std::optional<Url> Url::parse(std::string_view text) {
  constexpr std::size_t npos = std::string_view::npos;
  if (!contains(text, "://")) return std::nullopt;
  Url url{.scheme = text.substr(0, text.find("://") + 3)};
  text.remove_prefix(url.scheme.size());
  const std::string_view authority = text.substr(0, text.find('/'));
  const std::size_t colon = authority.find(':');
  const std::string_view port = authority.substr(colon + 1);
  std::size_t at = authority.rfind('@');
  if (url.scheme == "redis://") {
    at = text.rfind('@');  // Its path is a number.
  } else if (at == npos && colon != npos && !text.starts_with('[') &&
             !parse_number(port.substr(0, port.find_first_of("?#,;)")))) {
    at = text.find('@');  // A colon that leads no port begins a password with a bare slash in it.
  }
  url.login = text.substr(0, at == npos ? 0 : at);
  text.remove_prefix(at + 1);
  url.host = text.substr(0, text.find('/'));
  url.rest = text.substr(url.host.size());
  return url;
}

std::optional<std::string_view> Url::password() const {
  return contains(login, ":") ? std::optional(login.substr(login.find(':') + 1)) : std::nullopt;
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain =
        std::isalnum(byte) != 0 || contains("-._~", {&c, 1}) || contains(kept, {&c, 1});
    encoded += plain ? std::string(1, c) : format("%{:02X}", byte);
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    const bool is_escape =
        text[at] == '%' && digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

std::string hide_credentials(std::string_view text) {
  std::string hidden;
  for (std::size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://")) {
    const std::string_view word = text.substr(at, text.find_first_of(" \t\n'\"", at) - at);
    const std::size_t login = Url::parse(word)->login.size();
    hidden.append(text.substr(0, at + 3)).append(login > 0 ? "***" : "");
    text.remove_prefix(at + 3 + login);
  }
  return hidden.append(text);
}

}  // namespace kw
