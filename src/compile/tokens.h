// The tokens of C and C++, and the lines of preprocessed text.
#pragma once

#include <string_view>

namespace kw::cc {

// Removes the next token from `text`, with the blanks and comments before it; empty at the end.
// Of the longer operators, only those are kept whole that could be taken for a bracket, a scope or
// an initialiser. So `>>` is two tokens.
std::string_view take_token(std::string_view& text);

// Removes the next line from `text`, and returns it without its end. A raw string continues it.
std::string_view take_line(std::string_view& text);

// An identifier or a keyword.
bool is_name(std::string_view token);
bool is_string(std::string_view token);

}  // namespace kw::cc
