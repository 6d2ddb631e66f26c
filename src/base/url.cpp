#include "base/url.h"

#include <cctype>
#include <charconv>

#include "base/text.h"

namespace kw {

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
    hidden += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    const std::size_t end = text.substr(0, text.find_first_of("/ \t\n'\"")).rfind('@');
    if (end == std::string_view::npos) continue;
    hidden += "***";
    text.remove_prefix(end);
  }
  return hidden.append(text);
}

}  // namespace kw
