// The namespaces of a unit, and which of them a name may be looked up in.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "compile/sharing/declarations.h"

namespace kw::cc {

// A namespace; 0 is the global one. Inline and unnamed ones count as the one around them.
using Scope = std::size_t;
using ScopeSet = std::set<Scope>;

// It errs towards too many: every using-directive counts, wherever in the unit it stands.
class Scopes {
 public:
  explicit Scopes(const std::vector<Declaration>& declarations);

  // The one that a declaration lies in.
  Scope of(std::size_t declaration) const { return of_[declaration]; }
  // Those whose names it may use without a qualifier.
  ScopeSet seen_from(std::size_t declaration) const;
  // The names in an opening such as `namespace a::b {`, each with the scope that it is declared in.
  const std::vector<std::pair<std::string_view, Scope>>& opened_by(std::size_t declaration) const;

  // Where the name at `at` of a declaration is looked for. The search outwards stops at a scope
  // that `hides` the others.
  ScopeSet searched_for(std::size_t declaration, std::size_t at,
                        const std::function<bool(Scope)>& hides) const;

 private:
  struct Space {
    Scope parent = 0;
    // Its namespaces, and aliases of others.
    std::map<std::string_view, ScopeSet> inner;
    ScopeSet nominated;
  };

  Scope open(std::size_t declaration);
  ScopeSet with_nominated(ScopeSet scopes) const;
  ScopeSet around(Scope scope, const std::function<bool(Scope)>& hides = {}) const;
  // The namespaces that the qualified name which ends at `last` may be.
  ScopeSet named(Tokens tokens, std::size_t last, const ScopeSet& visible) const;
  // What a declaration's own qualifiers, directives and aliases add.
  ScopeSet brought_in(std::size_t declaration) const;

  const std::vector<Declaration>& declarations_;
  std::vector<Space> spaces_;
  std::vector<Scope> of_;
  std::map<std::size_t, std::vector<std::pair<std::string_view, Scope>>> opened_;
  mutable std::map<std::size_t, ScopeSet> brought_in_;
};

}  // namespace kw::cc
