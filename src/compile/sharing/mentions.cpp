#include "compile/sharing/mentions.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "compile/tokens.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

bool ends_type(Tokens tokens, std::size_t at) {
  while (at > 0 && is_one_of(tokens[at], "const volatile")) --at;
  return is_name(tokens[at]) && !leads_to_use(tokens[at]);
}

// Whether the name at `at`, which is neither first nor last, is being declared.
bool is_declarator(Tokens tokens, std::size_t at, Outside outside) {
  const std::string_view before = tokens[at - 1];
  const std::string_view after = tokens[at + 1];
  if (is_one_of(before, class_keys) && is_one_of(after, "{ : final")) return true;
  if (before == "using" && after == "=") return true;
  if (ends_type(tokens, at - 1)) return is_one_of(after, "= ; , ) [ : { ( >");
  if (outside != Outside::type) return false;
  if (is_one_of(before, "* & >")) return is_one_of(after, "= ; , ) [ :");
  return is_one_of(before, ", { [") && is_one_of(after, "= ;");
}

// To the end of the statement or the body that follows `at`.
std::size_t end_of_next(Tokens tokens, std::size_t at) {
  for (++at; at < tokens.size() && !is_one_of(tokens[at], "; } ) ]"); ++at) {
    if (!is_one_of(tokens[at], "( [ {")) continue;
    const bool is_body = tokens[at] == "{";
    at = closing_bracket(tokens, at);
    if (is_body) break;
  }
  return at;
}

// Where the scope ends of what is declared at `at`.
std::size_t end_of_scope(Tokens tokens, std::size_t at) {
  for (; at < tokens.size(); ++at) {
    if (is_one_of(tokens[at], "( [ {")) {
      at = closing_bracket(tokens, at);
    } else if (tokens[at] == "}") {
      return at;
    } else if (is_one_of(tokens[at], ") ]")) {
      break;
    }
  }
  // A parameter, a capture or a loop's variable lasts through what follows.
  return end_of_next(tokens, at);
}

}  // namespace

std::vector<std::size_t> find_mentions(const Declaration& declaration,
                                       const std::function<Outside(std::string_view)>& outside) {
  const Tokens tokens = declaration.tokens;
  std::vector<std::size_t> mentions;
  std::unordered_map<std::string_view, std::size_t> hidden_until;
  std::optional<Meaning> meaning;
  std::size_t template_head_end = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view name = tokens[at];
    if (name == "<" && at > template_head_end && tokens[at - 1] == "template")
      template_head_end = closing_angle(tokens, at);
    const Outside kind = is_name(name) ? outside(name) : Outside::nothing;
    if (kind == Outside::nothing) continue;
    const std::string_view before = at > 0 ? tokens[at - 1] : "";
    const std::string_view after = at + 1 < tokens.size() ? tokens[at + 1] : "";
    // After `) ->` there may be a type.
    const bool may_return = before == "->" && at > 1 && kind == Outside::type &&
                            is_one_of(tokens[at - 2], ") ] const noexcept mutable &");
    // `n-->f()` is cut into `-` and `->`.
    const bool is_no_access = at > 1 && tokens[at - 2] == "-";
    if (is_one_of(before, ". ->") && after != "::" && !may_return && !is_no_access) continue;
    if (before != "::" && after != "::" && !is_one_of(before, class_keys) &&
        hidden_until[name] > at) {
      continue;
    }
    if (!before.empty() && !after.empty() && is_declarator(tokens, at, kind)) {
      if (!meaning) meaning = meaning_of(declaration);
      const auto is_this = [&](const DeclaredName& own) {
        return own.name.begin() == name.begin();
      };
      if (std::ranges::none_of(meaning->names, is_this) &&
          !(meaning->is_nameless && after == "(" && at < declaration.head_size)) {
        // A function's declaration hides nothing of the same scope, which a friend's is.
        if (at < template_head_end) {
          hidden_until[name] = end_of_next(tokens, template_head_end);
        } else if (after != "(" || kind == Outside::type) {
          hidden_until[name] = end_of_scope(tokens, at + 1);
        }
        continue;
      }
    }
    mentions.push_back(at);
  }
  return mentions;
}

}  // namespace kw::cc
