// Formatting, splitting and comparing strings.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace kw {

namespace detail {
// Lets format() take paths, and our own types through their str().
template <typename T>
decltype(auto) printable(const T& value) {
  if constexpr (requires { value.native(); }) {
    return value.native();
  } else if constexpr (requires { value.str(); }) {
    return value.str();
  } else {
    return value;
  }
}
template <typename T>
using Printable = decltype(printable(std::declval<const T&>()));

// Out of line, so that only one file compiles all of fmt.
std::string vformat(fmt::string_view pattern, fmt::format_args arguments);
}  // namespace detail

template <typename... T>
std::string format(fmt::format_string<detail::Printable<T>...> pattern, const T&... arguments) {
  return [&](const auto&... values) {
    return detail::vformat(pattern, fmt::make_format_args(values...));
  }(detail::printable(arguments)...);
}

// What `function` makes of each item.
auto collect(const auto& items, const auto& function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *std::begin(items)))>> results;
  results.reserve(std::size(items));
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

template <typename Range>
std::string join(const Range& items, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += detail::printable(item);
    first = false;
  }
  return text;
}

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
bool contains(std::string_view text, std::string_view part);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// Removes `prefix` from the front of `text`, if it is there.
bool consume(std::string_view& text, std::string_view prefix);

// Keeps empty pieces.
std::vector<std::string> split(std::string_view text, char separator);
// Splits at any of `separators`, and drops empty pieces.
std::vector<std::string> split_any(std::string_view text, std::string_view separators);
// A list as people type it: split by commas, semicolons or white space.
std::vector<std::string> split_list(std::string_view text);
// Lines without their "\n" or "\r\n".
std::vector<std::string> split_lines(std::string_view text);

// Decimal digits and nothing else.
std::optional<std::uint64_t> parse_number(std::string_view text);
// Shell-style `*`, `?` and `[...]`; `*` also matches `/`.
bool matches_glob(const std::string& pattern, const std::string& text);
bool matches_any(const std::vector<std::string>& globs, const std::string& text);
// The candidate that `word` is probably a misspelling of.
std::optional<std::string> nearest_spelling(std::string_view word,
                                            const std::vector<std::string>& candidates);
// Quotes a word for a POSIX shell, if it needs that.
std::string shell_quote(std::string_view word);

}  // namespace kw
