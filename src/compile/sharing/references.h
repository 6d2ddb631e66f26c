// Which of the declarations that are to be cut the names in another one may stand for.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "compile/sharing/declarations.h"
#include "compile/sharing/scopes.h"

namespace kw::cc {

struct Reference {
  // The name's place in its declaration.
  std::size_t at = 0;
  // Those that the name is looked up in.
  std::vector<std::size_t> targets;
  // Functions that only the types of a call's arguments could lead to.
  std::vector<std::size_t> by_arguments;
  // The rest declares the name too, so without its targets it would mean something else.
  bool is_shadowed = false;
  // The rest declares the same class, but without its body.
  bool is_completed = false;
  // It names a class that only the cut knows.
  bool is_cut_class = false;
  // It is called, qualified or follows `struct`: no local name, and not sure to be missed.
  bool is_evident = false;
};

// Where it is in doubt, it finds too much.
class References {
 public:
  // `is_cut` is for each declaration.
  References(const std::vector<Declaration>& declarations, std::vector<bool> is_cut);

  bool is_cut(std::size_t declaration) const { return is_cut_[declaration]; }
  void cut(std::size_t declaration);
  // Empty unless the declaration is a plain one.
  const Meaning& meaning(std::size_t declaration) const { return meanings_[declaration]; }

  // Overloads in a namespace take no part in a call until something that stays lies in it, or
  // the project's code sees it.
  bool lies_in_live_namespace(std::size_t declaration) const;
  void enliven_namespace_of(std::size_t declaration);
  void enliven_all_seen_from(std::size_t declaration);
  std::size_t count_live_namespaces() const { return live_.size(); }

  // These go by all that the unit declares by this name, in any namespace.
  bool names_only_types(std::string_view name) const;
  bool may_name(std::string_view name, DeclaredName::Kind kind) const;
  // The functions that its namespace has by the same name before it.
  std::vector<std::size_t> earlier_namesakes(std::size_t declaration) const;

  std::vector<Reference> of(std::size_t declaration) const;

 private:
  struct Entity {
    std::size_t declaration = 0;
    Scope scope = 0;
    DeclaredName::Kind kind = DeclaredName::Kind::value;
  };
  struct Name {
    std::vector<Entity> entities;
    bool has_cut = false;
    bool is_only_type = true;
  };

  void add(std::string_view name, const Entity& entity);
  void follow_aliases();
  Reference resolve(std::size_t declaration, std::size_t at) const;

  const std::vector<Declaration>& declarations_;
  const Scopes scopes_;
  std::vector<bool> is_cut_;
  std::vector<Meaning> meanings_;
  std::unordered_map<std::string_view, Name> names_;
  ScopeSet live_ = {0};
};

}  // namespace kw::cc
