#include "compile/sharing/scopes.h"

#include <algorithm>
#include <utility>

#include "compile/tokens.h"

namespace kw::cc {
namespace {

using Form = Declaration::Form;

// The last token of the name after `using namespace` or `namespace alias =`.
std::size_t last_before_semicolon(Tokens tokens, std::size_t at) {
  while (at + 1 < tokens.size() && tokens[at + 1] != ";") ++at;
  return at;
}

// Whether the `::` at `at` follows a name or a type, and so does not mean the global namespace.
bool has_qualifier(Tokens tokens, std::size_t at) {
  return at > 0 && is_name(tokens[at - 1]) && !leads_to_use(tokens[at - 1]);
}

}  // namespace

Scopes::Scopes(const std::vector<Declaration>& declarations)
    : declarations_(declarations), spaces_(1), of_(declarations.size()) {
  std::vector<Scope> inside(declarations.size());
  for (std::size_t at = 0; at < declarations.size(); ++at) {
    const Declaration& declaration = declarations[at];
    const Scope scope = of_[at] = declaration.block == SIZE_MAX ? 0 : inside[declaration.block];
    const Tokens tokens = declaration.tokens;
    if (declaration.form == Form::opening) inside[at] = open(at);
    if (declaration.form != Form::plain || tokens.size() < 4) continue;
    const bool is_alias = tokens[0] == "namespace";
    if (!is_alias && (tokens[0] != "using" || tokens[1] != "namespace")) continue;
    (is_alias ? spaces_[scope].inner[tokens[1]] : spaces_[scope].nominated)
        .merge(named(tokens, last_before_semicolon(tokens, 0), around(scope)));
  }
}

Scope Scopes::open(std::size_t declaration) {
  const Tokens tokens = declarations_[declaration].tokens;
  Scope scope = of_[declaration];
  bool is_inline = false;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view token = tokens[at];
    if (token == "(" || token == "[") at = closing_bracket(tokens, at);
    is_inline |= token == "inline";
    if (!is_name(token) || leads_to_use(token) || token == "__attribute__") continue;
    opened_[declaration].emplace_back(token, scope);
    ScopeSet& known = spaces_[scope].inner[token];
    if (known.empty()) known.insert(is_inline ? scope : spaces_.size());
    const Scope parent = std::exchange(scope, *known.begin());
    if (scope == spaces_.size()) spaces_.push_back({.parent = parent});
    is_inline = false;
  }
  return scope;
}

const std::vector<std::pair<std::string_view, Scope>>& Scopes::opened_by(
    std::size_t declaration) const {
  static const std::vector<std::pair<std::string_view, Scope>> none;
  const auto found = opened_.find(declaration);
  return found == opened_.end() ? none : found->second;
}

ScopeSet Scopes::with_nominated(ScopeSet scopes) const {
  for (std::vector<Scope> work(scopes.begin(), scopes.end()); !work.empty();) {
    const Scope scope = work.back();
    work.pop_back();
    for (const Scope other : spaces_[scope].nominated) {
      if (scopes.insert(other).second) work.push_back(other);
    }
  }
  return scopes;
}

ScopeSet Scopes::around(Scope scope, const std::function<bool(Scope)>& hides) const {
  ScopeSet scopes = {scope};
  while (scope != 0 && !(hides && hides(scope))) scopes.insert(scope = spaces_[scope].parent);
  return with_nominated(std::move(scopes));
}

ScopeSet Scopes::named(Tokens tokens, std::size_t last, const ScopeSet& visible) const {
  std::size_t first = last;
  while (first > 1 && tokens[first - 1] == "::" && has_qualifier(tokens, first - 1)) first -= 2;
  ScopeSet scopes = visible;
  for (std::size_t at = first; at <= last; at += 2) {
    ScopeSet inner;
    for (const Scope scope : with_nominated(std::move(scopes))) {
      const auto found = spaces_[scope].inner.find(tokens[at]);
      if (found != spaces_[scope].inner.end())
        inner.insert(found->second.begin(), found->second.end());
    }
    scopes = std::move(inner);
  }
  return scopes;
}

ScopeSet Scopes::brought_in(std::size_t declaration) const {
  const auto [known, is_new] = brought_in_.try_emplace(declaration);
  ScopeSet& scopes = known->second;
  if (!is_new) return scopes;
  const Tokens tokens = declarations_[declaration].tokens;
  ScopeSet visible = around(of_[declaration]);
  // In `void a::b::f() {...}` and `struct a::X {...}`, the body sees a::b and a.
  const auto head = static_cast<std::size_t>(std::ranges::find(tokens, "{") - tokens.begin());
  const bool may_be_member = meaning_of(declarations_[declaration]).is_nameless;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    if (tokens[at] == "namespace") {
      const ScopeSet more = named(tokens, last_before_semicolon(tokens, at), visible);
      scopes.insert(more.begin(), more.end());
      visible.insert(more.begin(), more.end());
    } else if (may_be_member && at < head && tokens[at + 1] == "::") {
      for (const Scope scope : named(tokens, at, visible)) scopes.merge(around(scope));
    }
  }
  return scopes = with_nominated(std::move(scopes));
}

ScopeSet Scopes::seen_from(std::size_t declaration) const {
  ScopeSet scopes = around(of_[declaration]);
  scopes.merge(brought_in(declaration));
  return scopes;
}

ScopeSet Scopes::searched_for(std::size_t declaration, std::size_t at,
                              const std::function<bool(Scope)>& hides) const {
  const Tokens tokens = declarations_[declaration].tokens;
  const bool is_qualified = at > 0 && tokens[at - 1] == "::";
  ScopeSet own = brought_in(declaration);
  ScopeSet visible = is_qualified ? around(of_[declaration]) : around(of_[declaration], hides);
  visible.insert(own.begin(), own.end());
  if (!is_qualified) return visible;
  ScopeSet scopes = has_qualifier(tokens, at - 1) ? named(tokens, at - 2, visible) : ScopeSet();
  // The qualifier is an alias within the declaration, or a class, or else the type that precedes a
  // global name, as in `T ::f()`.
  if (scopes.empty()) {
    const bool has_alias = std::ranges::count(tokens.first(at), "namespace") > 0;
    if (has_alias) scopes = std::move(own);
    const bool is_apart =
        at < 2 || !is_name(tokens[at - 2]) || tokens[at - 2].end() != tokens[at - 1].begin();
    if (is_apart || !has_qualifier(tokens, at - 1)) scopes.insert(0);
  }
  return with_nominated(std::move(scopes));
}

}  // namespace kw::cc
