// Splitting text into arguments. What could be read in two ways is not read at all.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kw::cc {

inline bool is_name_letter(char c) {
  return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

// Whether `word` is in a list that spaces separate.
bool is_one_of(std::string_view word, std::string_view list);
bool starts_with_one_of(std::string_view word, std::string_view list);
bool contains_one_of(std::string_view word, std::string_view list);

// An options file. Compilers agree on white space and double quotes, and on little else.
std::optional<std::vector<std::string>> split_options(std::string_view text);
// A simple command of the shell, with quotes and escapes but no expansion or redirection.
std::optional<std::vector<std::string>> split_shell_command(std::string_view text);

}  // namespace kw::cc
