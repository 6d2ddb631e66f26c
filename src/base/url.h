// URLs: their parts, their escapes and their passwords.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kw {

// Views of the text that it was read from, still escaped.
struct Url {
  // With its "://", and whatever the text has before it.
  std::string_view scheme;
  // "user:password", or a token alone. Empty if there is none.
  std::string_view login;
  // With its port.
  std::string_view host;
  // The path, and all that follows.
  std::string_view rest;

  // Nothing without "://".
  static std::optional<Url> parse(std::string_view text);

  std::string_view user() const { return login.substr(0, login.find(':')); }
  std::optional<std::string_view> password() const;
};

// Escapes all but what RFC 3986 calls unreserved, and the characters of `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = {});
// A `%` without two hex digits stays as it is.
std::string percent_decoded(std::string_view text);

// Replaces the user and password of each URL in `text` with "***". This is for the keys of stored
// things, which a new password must not change. Text that is shown goes through secrets.h.
std::string hide_credentials(std::string_view text);

}  // namespace kw
