#include "compile/sharing/declarations.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "compile/tokens.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using Form = Declaration::Form;
using Kind = DeclaredName::Kind;

// Their parentheses hold no parameters and no declarator.
constexpr std::string_view operand_takers =
    "__attribute__ __attribute __declspec alignas _Alignas decltype __decltype typeof __typeof "
    "__typeof__ asm __asm __asm__ noexcept throw static_assert _Static_assert explicit _Atomic "
    "__underlying_type requires";
constexpr std::string_view type_keywords =
    "void bool char short int long float double signed unsigned auto const volatile";

int nesting(std::string_view token) {
  if (token.size() != 1) return 0;
  const char c = token.front();
  return c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
}

std::string_view token_at(Tokens tokens, std::size_t at) {
  return at < tokens.size() ? tokens[at] : "";
}

// The size of `namespace a::b {` or `extern "C" {` at the start of `tokens`; else 0.
std::size_t size_of_opening(Tokens tokens) {
  std::size_t at = 0;
  while (token_at(tokens, at) == "extern" && is_string(token_at(tokens, at + 1))) at += 2;
  if (at > 0 && token_at(tokens, at) == "{") return at + 1;
  if (token_at(tokens, at) == "inline") ++at;
  if (token_at(tokens, at) != "namespace") return 0;
  while (at < tokens.size() && tokens[at] != "{" && tokens[at] != ";") ++at;
  return token_at(tokens, at) == "{" ? at + 1 : 0;
}

// The declaration at the start of `tokens`; of no tokens if it does not end.
Declaration first_declaration(Tokens tokens) {
  bool has_parameters = false;
  bool is_typedef = false;
  std::size_t body = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view token = tokens[at];
    if (token == ";") return {.tokens = tokens.first(at + 1), .head_size = at + 1};
    is_typedef |= token == "typedef";
    // What came before was in a template's parameters, or a type.
    if (is_one_of(token, class_keys)) has_parameters = false;
    if (nesting(token) < 0) break;
    if (nesting(token) == 0) continue;
    const std::size_t open = std::exchange(at, closing_bracket(tokens, at));
    if (at == tokens.size()) break;
    has_parameters |= token == "(" && open > 0 && !is_one_of(tokens[open - 1], operand_takers);
    if (token != "{" || !has_parameters || is_typedef) continue;
    const std::string_view next = token_at(tokens, at + 1);
    if (body == 0 && next == "catch") body = open;
    const bool goes_on = next == "catch" || (!next.empty() && !is_name(next) &&
                                             !is_one_of(next, "} [ :: ~") && next.front() != '#');
    // A semicolon after a body is a declaration of its own, but not after an initialiser.
    const bool is_stray = next == ";" && std::ranges::count(tokens.first(open), "=") == 0 &&
                          is_one_of(tokens[open - 1], ") const noexcept");
    if (!goes_on || is_stray) {
      return {.tokens = tokens.first(at + 1), .head_size = body == 0 ? open : body};
    }
  }
  return {};
}

// Reads one declaration from left to right, outside its brackets.
class MeaningReader {
 public:
  explicit MeaningReader(Tokens tokens) : tokens_(tokens) {}

  Meaning read() {
    for (; at_ < tokens_.size(); ++at_) {
      const std::string_view token = tokens_[at_];
      if (token == "template") {
        read_template();
      } else if (token == "requires" && meaning_.is_template && !has_declarator_) {
        skip_constraints();
        meaning_.after_template_head = std::min(at_ + 1, tokens_.size());
      } else if (token == "using" || token == "namespace") {
        read_using();
        break;
      } else if (token == "operator") {
        meaning_.is_nameless = true;
        break;
      } else if (token == "=") {
        skip_to_next_declarator();
      } else if (is_one_of(token, class_keys)) {
        read_class();
      } else if (next() == "(" && is_one_of(token, operand_takers)) {
        at_ = closing_bracket(tokens_, at_ + 1);
      } else if (is_name(token)) {
        read_name();
      } else if (token == "[" || token == "{" || (token == "(" && has_declarator_)) {
        at_ = closing_bracket(tokens_, at_);
      } else if (token == ",") {
        has_declarator_ = false;
      }
    }
    return std::move(meaning_);
  }

 private:
  std::string_view next(std::size_t step = 1) const { return token_at(tokens_, at_ + step); }

  // From the token before `<` to the matching `>`.
  void skip_arguments() {
    int depth = 0;
    while (++at_ < tokens_.size()) {
      if (nesting(tokens_[at_]) > 0) at_ = closing_bracket(tokens_, at_);
      if (next(0) == "<" && (depth == 0 || is_name(tokens_[at_ - 1]))) ++depth;
      if ((next(0) == ">" || next(0) == ">=") && --depth == 0) return;
    }
    // A comparison was taken for a bracket.
    meaning_.is_nameless = true;
  }

  // To the token before a comma, or to the end.
  void skip_to_next_declarator() {
    while (at_ + 1 < tokens_.size() && (next() != "," || meaning_.is_template)) {
      if (nesting(tokens_[++at_]) > 0) at_ = closing_bracket(tokens_, at_);
      if (is_name(next(0)) && next() == "<") skip_arguments_if_closed();
    }
  }

  void skip_arguments_if_closed() {
    const std::size_t start = at_;
    const bool was_nameless = meaning_.is_nameless;
    skip_arguments();
    if (at_ >= tokens_.size()) at_ = start;
    meaning_.is_nameless = was_nameless;
  }

  void read_template() {
    if (at_ > 0 && tokens_[at_ - 1] == "::") return;
    meaning_.is_template = true;
    meaning_.is_nameless |= next() != "<" || next(2) == ">";
    if (next() == "<") skip_arguments();
    meaning_.after_template_head = std::min(at_ + 1, tokens_.size());
  }

  // From `requires` to the last token of its clause.
  void skip_constraints() {
    for (;; at_ += 2) {
      if (is_one_of(next(), "requires (")) {
        const bool has_body = next() == "requires";
        if (has_body) ++at_;
        if (next() == "(") at_ = closing_bracket(tokens_, at_ + 1);
        if (has_body && next() == "{") at_ = closing_bracket(tokens_, at_ + 1);
      } else {
        for (bool goes_on = true; goes_on; goes_on = next() == "::") {
          at_ += next() == "::" ? 2 : 1;
          if (next() == "<") skip_arguments();
        }
      }
      if (!is_one_of(next(), "& |") || next(2) != next()) return;
    }
  }

  void declare(Kind kind, std::string_view name) {
    if (!meaning_.is_nameless) meaning_.names.push_back({kind, name});
  }

  void read_using() {
    const bool is_directive = tokens_[at_] == "using" && is_one_of(next(), "namespace enum");
    meaning_.is_nameless |= is_directive;
    if (tokens_[at_] == "namespace") return declare(Kind::space, next());
    if (std::ranges::count(tokens_.subspan(at_), "=") > 0) return declare(Kind::alias, next());
    for (; at_ < tokens_.size(); ++at_) {
      meaning_.is_nameless |= next(0) == "operator";
      if (is_name(next(0)) && is_one_of(next(), ", ;")) declare(Kind::function, next(0));
    }
  }

  void read_class() {
    const bool is_plain_enum = tokens_[at_] == "enum" && !is_one_of(next(), class_keys);
    if (is_one_of(next(), class_keys)) ++at_;
    while (next() == "[" || (next(2) == "(" && is_one_of(next(), operand_takers))) {
      at_ = closing_bracket(tokens_, at_ + (next() == "[" ? 1 : 2));
    }
    std::string_view name = is_name(next()) ? tokens_[++at_] : "";
    bool is_plain_name = true;
    while (next() == "<" || next() == "::") {
      is_plain_name = false;
      if (next() == "<") skip_arguments();
      if (next() == "::") at_ += 2;
    }
    if (next() == "final" && is_one_of(next(2), "{ :")) ++at_;
    if (next() == ":") {
      while (!is_one_of(next(), "{ ;") && !next().empty()) {
        if (nesting(tokens_[++at_]) > 0) at_ = closing_bracket(tokens_, at_);
        if (next() == "<") skip_arguments_if_closed();
      }
    }
    const bool has_body = next() == "{";
    meaning_.is_nameless |= !is_plain_name && (has_body || next() == ";");
    if (is_plain_name && !name.empty())
      declare(has_body ? Kind::type : Kind::incomplete_class, name);
    if (!has_body) return;
    const std::size_t end = closing_bracket(tokens_, ++at_);
    for (; is_plain_enum && at_ < end; ++at_) {
      if (is_one_of(tokens_[at_], "{ ,") && is_name(next())) declare(Kind::value, next());
    }
    at_ = end;
  }

  void read_name() {
    const std::string_view name = tokens_[at_];
    const bool is_qualified = at_ > 0 && is_one_of(tokens_[at_ - 1], ":: ~");
    const bool has_arguments = next() == "<";
    if (has_arguments) skip_arguments();
    // In `T (*f)(int)` and `int (f)(int)`, the name is yet to come.
    const bool is_type =
        is_one_of(name, type_keywords) || leads_to_use(name) ||
        (next() == "(" && (is_one_of(next(2), "* &") || is_one_of(next(4), "( *")) &&
         is_one_of(token_at(tokens_, closing_bracket(tokens_, at_ + 1) + 1), "( ["));
    const bool ends = next().empty() || is_one_of(next(), "( ) = ; , [ {") ||
                      (is_one_of(next(), operand_takers) && follows_type_);
    if (is_type || !ends || has_declarator_) {
      if (meaning_.names.empty()) meaning_.specifiers.push_back(name);
      follows_type_ |= !leads_to_use(name) && name != "__extension__";
      return;
    }
    has_declarator_ = true;
    if (!next().empty()) meaning_.after_declarators.push_back(at_ + 1);
    // A deduction guide has no type before it.
    meaning_.is_nameless |= is_qualified || has_arguments ||
                            (!follows_type_ && next() == "(" && tokens_.back() == ";" &&
                             meaning_.names.empty() && std::ranges::count(tokens_, "->") > 0);
    const bool is_function =
        next() == "(" || (next() == ")" && next(2) == "(" && at_ > 0 && tokens_[at_ - 1] == "(");
    declare(meaning_.has("typedef") ? Kind::alias
            : is_function           ? Kind::function
                                    : Kind::value,
            name);
    if (is_function) {
      if (next() == ")") ++at_;
      at_ = closing_bracket(tokens_, at_ + 1);
      if (next() != ",") at_ = tokens_.size();
    }
  }

  Tokens tokens_;
  std::size_t at_ = 0;
  bool has_declarator_ = false;
  bool follows_type_ = false;
  Meaning meaning_;
};

std::optional<std::vector<Declaration>> split_declarations(Tokens tokens) {
  if (std::ranges::count(tokens, "<%") > 0) return std::nullopt;
  std::vector<Declaration> declarations;
  std::size_t block = SIZE_MAX;
  while (!tokens.empty()) {
    Declaration next{.form = Form::pragma, .tokens = tokens.first(1), .head_size = 1};
    if (tokens.front() == "}") {
      if (block == SIZE_MAX) return std::nullopt;
      next.form = Form::closing;
    } else if (const std::size_t size = size_of_opening(tokens); size > 0) {
      next = {.form = Form::opening, .tokens = tokens.first(size), .head_size = size};
    } else if (!tokens.front().starts_with('#')) {
      next = first_declaration(tokens);
      if (next.tokens.empty()) return std::nullopt;
    }
    next.block = block;
    if (next.form == Form::opening) block = declarations.size();
    if (next.form == Form::closing) block = declarations[block].block;
    declarations.push_back(next);
    tokens = tokens.subspan(next.tokens.size());
  }
  return block == SIZE_MAX ? std::optional(std::move(declarations)) : std::nullopt;
}

}  // namespace

std::vector<Declaration> declarations_of(const UnitText& unit) {
  auto declarations = split_declarations(unit.tokens());
  if (!declarations) throw Error("its declarations cannot be told apart");
  return std::move(*declarations);
}

bool Meaning::has(std::string_view list) const {
  return std::ranges::any_of(specifiers, [&](auto word) { return is_one_of(word, list); });
}

Meaning meaning_of(const Declaration& declaration) {
  return MeaningReader(declaration.head()).read();
}

std::size_t closing_bracket(Tokens tokens, std::size_t at) {
  for (int depth = 0; at < tokens.size(); ++at) {
    depth += nesting(tokens[at]);
    if (depth == 0) return at;
  }
  return tokens.size();
}

std::size_t closing_angle(Tokens tokens, std::size_t at) {
  for (int depth = 0; at < tokens.size(); ++at) {
    if (is_one_of(tokens[at], "( [ {")) {
      at = closing_bracket(tokens, at);
    } else if (tokens[at] == "<") {
      ++depth;
    } else if (tokens[at] == ">" && --depth == 0) {
      return at;
    }
  }
  return tokens.size();
}

bool leads_to_use(std::string_view token) {
  return is_one_of(token,
                   "return throw new delete case else do sizeof typename struct class union enum "
                   "const volatile constexpr static extern inline typedef using namespace public "
                   "private protected virtual friend operator template mutable register requires "
                   "thread_local co_return co_yield co_await and or not xor bitand bitor compl "
                   "not_eq __extension__ __inline __inline__ __real__ __imag__");
}

}  // namespace kw::cc
