#include "compile/words.h"

#include "base/text.h"

namespace kw::cc {
namespace {

template <typename Test>
bool any_item(std::string_view list, Test test) {
  while (!list.empty()) {
    const std::size_t end = std::min(list.find(' '), list.size());
    if (test(list.substr(0, end))) return true;
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return false;
}

bool is_in(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

// `special` characters are refused outside quotes, and `special_in_quotes` between double quotes.
std::optional<std::vector<std::string>> split_quoted(std::string_view text,
                                                     std::string_view special,
                                                     std::string_view special_in_quotes) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && is_in(c, " \t\r\n")) {
      in_word = false;
      continue;
    }
    if (quote != '\'' && is_in(c, quote == 0 ? special : special_in_quotes)) return std::nullopt;
    if (!in_word) words.emplace_back();
    in_word = true;
    if (quote == 0 ? is_in(c, "\"'") : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (c == '\\' && quote != '\'' && at + 1 < text.size() &&
               (quote == 0 || is_in(text[at + 1], "\"\\$`"))) {
      words.back() += text[++at];
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return std::nullopt;
  return words;
}

}  // namespace

bool is_one_of(std::string_view word, std::string_view list) {
  return any_item(list, [&](std::string_view item) { return word == item; });
}

bool starts_with_one_of(std::string_view word, std::string_view list) {
  return any_item(list, [&](std::string_view item) { return word.starts_with(item); });
}

bool contains_one_of(std::string_view word, std::string_view list) {
  return any_item(list, [&](std::string_view item) { return contains(word, item); });
}

std::optional<std::vector<std::string>> split_options(std::string_view text) {
  return split_quoted(text, "\\'", "\\");
}

std::optional<std::vector<std::string>> split_shell_command(std::string_view text) {
  return split_quoted(text, "$`<>|&;()*?[{~#", "$`");
}

}  // namespace kw::cc
