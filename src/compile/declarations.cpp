#include "compile/declarations.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_name(std::string_view token) {
  return !is_digit(token.front()) && std::ranges::all_of(token, is_name_letter);
}

std::size_t quoted_size(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != text[0]) at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

std::size_t token_size(std::string_view text) {
  if (text[0] == '#') return text.find('\n');
  if (text[0] == '"' || text[0] == '\'') return quoted_size(text);
  if (text.starts_with("<<<")) return 3;
  if (text.starts_with("::") || text.starts_with("->")) return 2;
  const auto continues = [&](char c) {
    return is_name_letter(c) || (is_digit(text[0]) && c == '\'');
  };
  const auto size =
      static_cast<std::size_t>(std::ranges::find_if_not(text, continues) - text.begin());
  if (!is_one_of(text.substr(0, size + 1), "R\" LR\" uR\" UR\" u8R\"")) {
    return std::max<std::size_t>(size, 1);
  }
  const std::string end = format("){}\"", text.substr(size + 1, text.find('(') - size - 1));
  return std::min(text.find(end), text.size()) + end.size();
}

std::vector<std::string_view> tokenise(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!(text = trim(text)).empty()) {
    tokens.push_back(text.substr(0, token_size(text)));
    text.remove_prefix(tokens.back().size());
  }
  return tokens;
}

// The index after the bracket that closes the one at `at`; past the end if none does.
std::size_t after_group(Tokens tokens, std::size_t at) {
  for (int depth = 0; at < tokens.size(); ++at) {
    if (is_one_of(tokens[at], "( [ {")) ++depth;
    if (is_one_of(tokens[at], ") ] }") && --depth == 0) return at + 1;
  }
  return tokens.size() + 1;
}

// The same for a `<`, which may also be a comparison: then it is a token like any other.
std::size_t after_angles(Tokens tokens, std::size_t start) {
  int depth = 0;
  for (std::size_t at = start; at < tokens.size() && !is_one_of(tokens[at], "; { }");) {
    if (tokens[at] == "<") ++depth;
    if (tokens[at] == ">" && --depth == 0) return at + 1;
    at = is_one_of(tokens[at], "( [") ? after_group(tokens, at) : at + 1;
  }
  return start + 1;
}

// How many tokens open or close a namespace here, or are a pragma.
std::size_t scope_size(Tokens tokens) {
  if (tokens[0] == "}" || tokens[0].starts_with('#')) return 1;
  const auto end =
      std::ranges::find_if(tokens, [](auto token) { return is_one_of(token, "{ ; ="); });
  if (end == tokens.end() || *end != "{") return 0;
  const auto size = static_cast<std::size_t>(end - tokens.begin()) + 1;
  const bool opens = tokens[0] == "namespace" ||
                     (tokens[0] == "inline" && tokens[1] == "namespace") ||
                     (tokens[0] == "extern" && size == 3 && tokens[1].starts_with('"'));
  return opens ? size : 0;
}

bool may_be_declared(std::string_view token) {
  return is_name(token) &&
         !is_one_of(
             token,
             "__attribute__ __asm__ alignas asm const decltype default delete final noexcept "
             "override static_assert struct class union enum throw");
}

// Reads the first declaration, and returns its number of tokens.
std::size_t read_declaration(Tokens tokens, Declaration& declaration) {
  bool has_parameters = false;
  bool needs_semicolon = false;
  std::size_t at = 0;
  while (at < tokens.size() && tokens[at] != ";") {
    const std::string_view token = tokens[at];
    const std::string_view next = at + 1 < tokens.size() ? tokens[at + 1] : ";";
    needs_semicolon = needs_semicolon || is_one_of(token, "struct class union enum =");
    if (may_be_declared(token) && is_one_of(next, "( [ { = ; , :")) {
      // What follows a function's parameters is its return type, or its members' first values.
      if (!has_parameters || next != "{") declaration.declared.push_back(token);
      has_parameters = has_parameters || next == "(";
    }
    const std::size_t start = at;
    if (token == "<") {
      at = after_angles(tokens, at);
    } else {
      at = is_one_of(token, "( [ {") ? after_group(tokens, at) : at + 1;
    }
    if (token != "{" || needs_semicolon || at > tokens.size()) continue;
    if (at == tokens.size() || !is_one_of(tokens[at], ", { ; catch")) {
      declaration.head = start;
      return at;
    }
  }
  declaration.head = at + 1;
  return at + 1;
}

}  // namespace

bool Declaration::has(std::string_view list, std::size_t count) const {
  return std::ranges::any_of(Tokens(tokens).first(std::min(count, tokens.size())),
                             [&](std::string_view token) { return is_one_of(token, list); });
}

std::optional<std::vector<Declaration>> split_declarations(std::string_view text) {
  const std::vector<std::string_view> all = tokenise(text);
  std::vector<Declaration> declarations;
  for (Tokens rest = all; !rest.empty();) {
    Declaration& declaration = declarations.emplace_back();
    std::size_t size = scope_size(rest);
    if (size == 0) size = read_declaration(rest, declaration);
    if (size > rest.size()) return std::nullopt;
    declaration.tokens.assign(rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(size));
    declaration.text = {rest.front().begin(), rest[size - 1].end()};
    // Its values are named inside its braces.
    if (declaration.has("enum", 3)) {
      std::ranges::copy_if(declaration.tokens, std::back_inserter(declaration.declared),
                           may_be_declared);
    }
    rest = rest.subspan(size);
  }
  return declarations;
}

}  // namespace kw::cc
