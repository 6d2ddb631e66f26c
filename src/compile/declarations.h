// Cuts preprocessed C++ into its declarations at namespace scope, by brackets alone. Where that is
// in doubt, two declarations become one, and a declaration lists too many names.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace kw::cc {

struct Declaration {
  std::string_view text;
  std::vector<std::string_view> tokens;
  // The names that it may introduce.
  std::vector<std::string_view> declared;
  // For the definition of a function, the number of tokens before its body; else all.
  std::size_t head = 0;

  // Whether one of the first `count` tokens is in a list that spaces separate.
  bool has(std::string_view list, std::size_t count = SIZE_MAX) const;
};

// The braces of namespaces and of `extern "C"` count as declarations of no name. Nothing if the
// brackets do not match.
std::optional<std::vector<Declaration>> split_declarations(std::string_view text);

}  // namespace kw::cc
