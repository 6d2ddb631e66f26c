// The parts of URLs that several layers deal with: escapes and passwords.
#pragma once

#include <string>
#include <string_view>

namespace kw {

// Escapes all but what RFC 3986 calls unreserved, and the characters of `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = {});
// A `%` without two hex digits stays as it is.
std::string percent_decoded(std::string_view text);

// Replaces the user and password of each URL in `text` with "***". This is for the keys of stored
// things, which a new password must not change. Text that is shown goes through secrets.h.
std::string hide_credentials(std::string_view text);

}  // namespace kw
