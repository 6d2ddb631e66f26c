#include "compile/tokens.h"

#include <algorithm>
#include <string>

#include "compile/words.h"

namespace kw::cc {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

// Compilers also take `$` and Unicode, which gcc's preprocessor writes as \U000000e9.
bool continues_name(char c) {
  return is_name_letter(c) || c == '$' || c == '\\' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t end_of_name(std::string_view text, std::size_t at) {
  while (at < text.size() && continues_name(text[at])) ++at;
  return at;
}

std::size_t end_of_number(std::string_view text) {
  std::size_t at = end_of_name(text, 1);
  while (at + 1 < text.size() && (text[at] == '.' || text[at] == '\'') &&
         continues_name(text[at + 1])) {
    at = end_of_name(text, at + 1);
  }
  return at;
}

// One that is not closed, as in the text of an #error, ends with its line.
std::size_t end_of_quoted(std::string_view text, std::size_t quote) {
  for (std::size_t at = quote + 1; at < text.size(); ++at) {
    if (text[at] == '\n') return at;
    if (text[at] == text[quote]) return at + 1;
    if (text[at] == '\\') ++at;
  }
  return text.size();
}

std::size_t end_of_raw_string(std::string_view text, std::size_t quote) {
  const std::string_view start = text.substr(quote + 1, 17);
  const std::size_t open = start.find('(');
  if (open == std::string_view::npos) return end_of_quoted(text, quote);
  const std::string close = ")" + std::string(start.substr(0, open)) + "\"";
  const std::size_t end = text.find(close, quote + open + 2);
  return end == std::string_view::npos ? text.size() : end + close.size();
}

std::size_t size_of_token(std::string_view text) {
  const char first = text.front();
  if (is_digit(first)) return end_of_number(text);
  if (first == '"' || first == '\'') return end_of_quoted(text, 0);
  if (continues_name(first)) {
    const std::size_t end = end_of_name(text, 1);
    const bool is_raw =
        end < text.size() && text[end] == '"' && is_one_of(text.substr(0, end), "R LR uR UR u8R");
    return is_raw ? end_of_raw_string(text, end) : end;
  }
  const char second = text.size() > 1 ? text[1] : '\0';
  const bool is_pair = second == '='  ? first == '=' || first == '!' || first == '<' || first == '>'
                       : first == '<' ? second == '<' || second == '%'
                       : first == '-' ? second == '>'
                                      : first == ':' && second == ':';
  return is_pair ? 2 : 1;
}

void skip_blanks_and_comments(std::string_view& text) {
  while (!text.empty()) {
    std::size_t size = 0;
    if (static_cast<unsigned char>(text.front()) <= ' ') {
      size = 1;
    } else if (text.starts_with("/*")) {
      size = std::min(text.find("*/", 2), text.size() - 2) + 2;
    } else if (text.starts_with("//")) {
      size = std::min(text.find('\n'), text.size());
    }
    if (size == 0) return;
    text.remove_prefix(size);
  }
}

}  // namespace

std::string_view take_token(std::string_view& text) {
  skip_blanks_and_comments(text);
  const std::string_view token = text.substr(0, text.empty() ? 0 : size_of_token(text));
  text.remove_prefix(token.size());
  return token;
}

std::string_view take_line(std::string_view& text) {
  std::size_t end = std::min(text.find('\n'), text.size());
  if (!text.starts_with('#') && text.substr(0, end).find("R\"") != std::string_view::npos) {
    for (std::size_t at = 0; at < end;) {
      if (static_cast<unsigned char>(text[at]) <= ' ') {
        ++at;
        continue;
      }
      at += size_of_token(text.substr(at));
      if (at > end) end = std::min(text.find('\n', at), text.size());
    }
  }
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return line;
}

bool is_name(std::string_view token) {
  return !token.empty() && continues_name(token.front()) && !is_digit(token.front()) &&
         token.back() != '"';
}

bool is_string(std::string_view token) {
  return token.size() > 1 && token.back() == '"' && token.front() != '#';
}

}  // namespace kw::cc
