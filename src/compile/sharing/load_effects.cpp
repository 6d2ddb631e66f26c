#include "compile/sharing/load_effects.h"

#include <algorithm>

#include "base/text.h"
#include "compile/request/path_view.h"
#include "compile/sharing/pattern.h"
#include "compile/tokens.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using Kind = DeclaredName::Kind;

constexpr std::string_view plain_type_words =
    "void const volatile char short int long signed unsigned float double bool";
constexpr std::string_view casts = "static_cast reinterpret_cast const_cast";

bool holds(Tokens tokens, std::string_view list) {
  return std::ranges::any_of(tokens, [&](auto token) { return is_one_of(token, list); });
}

// `member` begins with its `inline`.
bool is_data_member(Tokens member) {
  for (std::size_t at = 1; at + 1 < member.size(); ++at) {
    const std::string_view token = member[at];
    if (is_one_of(token, "constexpr operator")) return false;
    if (is_one_of(token, "= { ;")) return true;
    if (token == "<") {
      at = closing_angle(member, at);
    } else if (token == "(") {
      if (!is_one_of(member[at - 1], "__attribute__ alignas decltype"))
        return is_one_of(member[at + 1], "* &");
      at = closing_bracket(member, at);
    }
  }
  return false;
}

// As in `struct S { static inline int n = next(); };`.
bool has_inline_data_member(Tokens tokens) {
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    if (tokens[at] == "inline" && !holds(tokens.first(at).last(std::min(at, 2UL)), "constexpr") &&
        is_data_member(tokens.subspan(at))) {
      return true;
    }
  }
  return false;
}

// A pattern for others: no explicit specialisation or instantiation.
bool is_generic(Tokens head, const Meaning& meaning) {
  return meaning.is_template && head.size() > 2 && head[0] != "extern" &&
         (head[0] != "template" || (head[1] == "<" && head[2] != ">"));
}

// As in `struct S { template <class T> static inline int id = next(); };`.
bool has_data_member_template(Tokens tokens) {
  for (std::size_t start = 1; start + 1 < tokens.size(); ++start) {
    if (tokens[start] != "template" || tokens[start + 1] != "<") continue;
    std::size_t end = closing_angle(tokens, start + 1);
    while (end < tokens.size() && !is_one_of(tokens[end], "{ ;")) ++end;
    if (end < tokens.size() && tokens[end] == "{") end = closing_bracket(tokens, end);
    if (end < tokens.size() && has_inline_data_member(tokens.subspan(start, end + 1 - start)))
      return true;
  }
  return false;
}

// What the linker or the loader acts on.
bool has_linker_attribute(Tokens head) {
  for (std::size_t at = 0; at + 1 < head.size() && head[at] != "{"; ++at) {
    const bool opens = head[at] == "__attribute__" || (head[at] == "[" && head[at + 1] == "[");
    if (opens && holds(head.first(closing_bracket(head, at + 1)).subspan(at),
                       "constructor destructor section alias ifunc __constructor__ __destructor__ "
                       "__section__ __alias__ __ifunc__")) {
      return true;
    }
  }
  return false;
}

// It is no name, though it is spelled like one.
bool is_literal_word(std::string_view token) {
  return is_one_of(token, "nullptr __null true false");
}

}  // namespace

LoadEffects::LoadEffects(const UnitText& unit, const std::vector<Declaration>& declarations,
                         const std::vector<Origin>& origins, const References& references)
    : declarations_(declarations), origins_(origins), references_(references) {
  std::vector<std::size_t> templates;
  for (std::size_t at = 0; at < declarations.size(); ++at) {
    const Tokens head = declarations[at].head();
    const std::string_view path = unit.line_of(head[0]).path;
    // The bindings cannot name the project's, and the compilers' libraries register nothing.
    if (declarations[at].form != Declaration::Form::plain ||
        (origins[at] != Origin::library && origins[at] != Origin::binding) ||
        contains(path, "/c++/") || starts_with_folder(path, stable_toolkit) ||
        starts_with_folder(path, stable_launcher)) {
      continue;
    }
    if (holds(head, "template") || is_one_of(head[0], "using typedef")) templates.push_back(at);
  }
  const auto take_those = [&](auto&& starts) {
    return std::erase_if(templates, [&](std::size_t at) {
      if (!starts(at)) return false;
      const Meaning& meaning = references.meaning(at);
      for (const DeclaredName& own : meaning.names) starting_templates_.insert(own.name);
      if (!meaning.is_nameless) return true;
      for (const std::string_view name : Pattern(declarations[at], meaning).subject()) {
        if (!references.may_name(name, Kind::space)) starting_templates_.insert(name);
      }
      return true;
    });
  };
  auto taken = take_those([&](std::size_t at) {
    return is_generic(declarations[at].head(), references.meaning(at))
               ? defines_variable(at)
               : has_data_member_template(declarations[at].head());
  });
  while (taken > 0) taken = take_those([&](std::size_t at) { return names_starting_template(at); });
}

bool LoadEffects::names_starting_template(std::size_t declaration) const {
  return !starting_templates_.empty() &&
         std::ranges::any_of(declarations_[declaration].tokens,
                             [&](auto token) { return starting_templates_.contains(token); });
}

// Unless it is sure to be one, `T a(b)` is a variable that is made from b.
bool LoadEffects::starts_with_parameter(Tokens list) const {
  if (is_one_of(list[0], ") const volatile typename") || is_one_of(list[0], class_keys))
    return true;
  if (list[0] == ".") return list[1] == ".";
  std::string_view name;
  bool is_member = false;
  std::size_t at = list[0] == "::" ? 1 : 0;
  for (;; ++at) {
    name = list[at];
    if (!is_name(name) || leads_to_use(name)) return false;
    if (list[++at] == "<") at = closing_angle(list, at) + 1;
    if (at >= list.size()) return false;
    if (list[at] != "::") break;
    is_member = !references_.may_name(name, Kind::space);
  }
  if (is_name(list[at])) return !leads_to_use(list[at]) || list[at] == "const";
  const bool is_type =
      is_one_of(name, plain_type_words) || (!is_member && references_.names_only_types(name));
  if (is_one_of(list[at], "* &")) {
    while (is_one_of(list[at], "* & const")) ++at;
    // No operand follows, as it would in `a * b`.
    return is_type || is_one_of(list[at], ", ) =") ||
           (is_name(list[at]) && !is_literal_word(list[at]) &&
            !references_.may_name(list[at], Kind::value) && is_one_of(list[at + 1], ", ) ="));
  }
  if (!is_type) return false;
  if (list[at] != "(") return is_one_of(list[at], ", ) = [");
  // A pointer to a function, not a temporary.
  const std::size_t end = closing_bracket(list, at);
  return end + 1 < list.size() && list[at + 1] == "*" && list[end + 1] == "(";
}

bool LoadEffects::is_variable(std::size_t declaration, std::size_t after_name) const {
  const Tokens tokens = declarations_[declaration].tokens;
  const Meaning& meaning = references_.meaning(declaration);
  if (tokens[after_name] == ")" && tokens[after_name - 2] == "(") ++after_name;
  if (tokens[after_name] != "(") {
    return !meaning.has("extern") || holds(tokens.subspan(after_name), "= {");
  }
  const std::size_t end = closing_bracket(tokens, after_name);
  if (is_one_of(tokens[end + 1], "const noexcept throw -> =") ||
      (meaning.has("void") && !holds(tokens.first(after_name), "*"))) {
    return false;
  }
  // A template's own types are known by no name outside it.
  const std::string_view first = tokens[after_name + 1];
  if (meaning.is_template && !meaning.is_nameless && is_name(first) && !is_literal_word(first))
    return false;
  for (std::size_t at = after_name; at < end; ++at) {
    if (at > after_name && is_one_of(tokens[at], "( [ {")) {
      at = closing_bracket(tokens, at);
    } else if (tokens[at] == "<") {
      at = closing_angle(tokens, at);
    } else if (is_one_of(tokens[at], "( ,") &&
               starts_with_parameter(tokens.subspan(at + 1, end - at))) {
      return false;
    }
  }
  return true;
}

// C's or Python's, which have no constructors, conversions or operators.
bool LoadEffects::has_plain_type(std::size_t declaration) const {
  const Meaning& meaning = references_.meaning(declaration);
  if (meaning.is_template || meaning.after_declarators.size() != 1) return false;
  const Tokens type =
      declarations_[declaration].tokens.first(meaning.after_declarators.front() - 1);
  auto others = std::ranges::count_if(type, [](std::string_view token) {
    return !is_one_of(token, "static inline constexpr struct *") &&
           !is_one_of(token, plain_type_words);
  });
  for (const Reference& reference : references_.of(declaration)) {
    if (reference.at < type.size() && !reference.targets.empty() &&
        origins_[reference.targets[0]] == Origin::python) {
      --others;
    }
  }
  return others == 0;
}

bool LoadEffects::is_inert_operand(std::size_t declaration) const {
  const Meaning& meaning = references_.meaning(declaration);
  return origins_[declaration] == Origin::python || has_plain_type(declaration) ||
         (!meaning.after_declarators.empty() && meaning.names.size() == 1 &&
          meaning.names[0].kind == Kind::function &&
          (declarations_[declaration].has_body() ||
           !is_variable(declaration, meaning.after_declarators[0])));
}

// A variable of this unit alone that holds only literals and addresses, as pybind11's tables do.
bool LoadEffects::is_private_data(std::size_t declaration) const {
  const Tokens tokens = declarations_[declaration].tokens;
  const Meaning& meaning = references_.meaning(declaration);
  if (!meaning.has("static") || !has_plain_type(declaration) ||
      std::ranges::count(tokens, "=") > 1) {
    return false;
  }
  const std::vector<Reference> references = references_.of(declaration);
  const auto is_inert = [&](std::size_t at) {
    const std::string_view token = tokens[at];
    if (token == "(") return is_one_of(tokens[at - 1], "= { , ( | > <<");
    // Two would step a variable.
    if (token == "-") return tokens[at + 1] != "-";
    // The end of `>>=`.
    if (token == ">=") return false;
    if (!is_name(token)) return is_string(token) || !contains_one_of(token, "_ +");
    if (tokens[at + 1] == "::" || is_one_of(token, plain_type_words) || is_literal_word(token)) {
      return true;
    }
    const auto reference = std::ranges::find(references, at, &Reference::at);
    return reference != references.end() && !reference->targets.empty() &&
           !reference->is_shadowed && tokens[at + 1] != "<" &&
           std::ranges::all_of(reference->targets, [&](auto one) { return is_inert_operand(one); });
  };
  const std::size_t start = meaning.after_declarators.front();
  // Its one `=` is no assignment in braces.
  const Tokens rest = tokens.subspan(start);
  const auto equals = std::ranges::find(rest, "=");
  if (equals != rest.end() && holds({rest.begin(), equals}, "{ (")) return false;
  for (std::size_t at = start; at + 1 < tokens.size(); ++at) {
    if (tokens[at] == "sizeof" && tokens[at + 1] == "(") {
      at = closing_bracket(tokens, at + 1);
    } else if (!is_one_of(tokens[at], casts) && !is_inert(at)) {
      return false;
    }
  }
  return true;
}

bool LoadEffects::defines_variable(std::size_t declaration) const {
  const Declaration& own = declarations_[declaration];
  const Meaning& meaning = references_.meaning(declaration);
  if (own.has_body()) return false;
  if (has_inline_data_member({std::ranges::find(own.tokens, "{"), own.tokens.end()})) return true;
  if (meaning.has("constexpr typedef concept")) return false;
  // A structured binding has no declarator.
  if (meaning.after_declarators.empty())
    return meaning.has("auto") && !holds(own.tokens, "operator");
  return std::ranges::any_of(meaning.after_declarators,
                             [&](std::size_t at) { return is_variable(declaration, at); }) &&
         !is_private_data(declaration);
}

bool LoadEffects::has_any(std::size_t declaration) const {
  const Declaration& own = declarations_[declaration];
  const Meaning& meaning = references_.meaning(declaration);
  const Tokens head = own.head();
  if (is_generic(head, meaning)) return false;
  const bool is_instantiation = head[0] == "template" && head[1] != "<";
  if (is_instantiation || is_one_of(head[0], "asm __asm __asm__") || has_linker_attribute(head) ||
      names_starting_template(declaration)) {
    return true;
  }
  return own.has_body() ? !meaning.has("inline __inline __inline__ static constexpr consteval")
                        : defines_variable(declaration);
}

}  // namespace kw::cc
