// Cuts preprocessed C and C++ into its declarations at namespace scope, and reads what each
// declares.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "compile/sharing/unit_text.h"

namespace kw::cc {

constexpr std::string_view class_keys = "struct class union enum";

struct Declaration {
  // The braces of a namespace or of `extern "C"` are `opening` and `closing`.
  enum class Form : std::uint8_t { plain, opening, closing, pragma };

  Form form = Form::plain;
  Tokens tokens;
  // The opening that it lies in, or that it closes; SIZE_MAX if there is none.
  std::size_t block = SIZE_MAX;
  // For the definition of a function, the number of tokens before its body; else all.
  std::size_t head_size = 0;

  Tokens head() const { return tokens.first(head_size); }
  bool has_body() const { return head_size < tokens.size(); }
};

// Throws if the brackets do not match.
std::vector<Declaration> declarations_of(const UnitText& unit);

struct DeclaredName {
  enum class Kind : std::uint8_t {
    // `struct X;`
    incomplete_class,
    // A class or an enumeration, with its body.
    type,
    alias,
    // Also a using-declaration, which may bring in functions.
    function,
    value,
    space,
  };

  Kind kind = Kind::value;
  // The very token.
  std::string_view name;
};

struct Meaning {
  std::vector<DeclaredName> names;
  // The place after its template's parameters and their constraints; 0 if it has none.
  std::size_t after_template_head = 0;
  // For each function, variable or typedef, also a nameless one: the place after its name.
  std::vector<std::size_t> after_declarators;
  // It can take effect unnamed: an operator, a specialisation, a member, a using-directive.
  bool is_nameless = false;
  bool is_template = false;
  // Its words outside all brackets, such as `static`, up to its first name.
  std::vector<std::string_view> specifiers;

  // Whether one of those is in a list that spaces separate.
  bool has(std::string_view list) const;
};

// For a plain declaration. Where it is in doubt, it lists too many names.
Meaning meaning_of(const Declaration& declaration);

// The place of the bracket that closes the one at `at`, or the end.
std::size_t closing_bracket(Tokens tokens, std::size_t at);
// The same for a `<` that opens a template's parameters or arguments.
std::size_t closing_angle(Tokens tokens, std::size_t at);
// Whether it is a keyword that the name of a type or a value can follow.
bool leads_to_use(std::string_view token);

}  // namespace kw::cc
