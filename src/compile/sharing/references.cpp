#include "compile/sharing/references.h"

#include <algorithm>

#include "compile/sharing/mentions.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using Form = Declaration::Form;
using Kind = DeclaredName::Kind;

bool is_type(Kind kind) {
  return kind == Kind::incomplete_class || kind == Kind::type || kind == Kind::alias;
}

}  // namespace

References::References(const std::vector<Declaration>& declarations, std::vector<bool> is_cut)
    : declarations_(declarations),
      scopes_(declarations),
      is_cut_(std::move(is_cut)),
      meanings_(declarations.size()) {
  // Of a namespace, the first opening that is cut and the first that is not are enough.
  std::set<std::tuple<std::string_view, Scope, bool>> opened;
  for (std::size_t at = 0; at < declarations.size(); ++at) {
    for (const auto& [name, scope] : scopes_.opened_by(at)) {
      if (opened.emplace(name, scope, is_cut_[at]).second) add(name, {at, scope, Kind::space});
    }
    if (declarations[at].form != Form::plain) continue;
    meanings_[at] = meaning_of(declarations[at]);
    for (const auto& [kind, name] : meanings_[at].names) add(name, {at, scopes_.of(at), kind});
    if (!is_cut_[at]) enliven_namespace_of(at);
  }
  follow_aliases();
}

void References::add(std::string_view name, const Entity& entity) {
  Name& known = names_[name];
  known.entities.push_back(entity);
  known.has_cut |= is_cut_[entity.declaration];
  known.is_only_type &= is_type(entity.kind);
}

// An alias of a class whose body is cut stands for that body too.
void References::follow_aliases() {
  for (std::size_t at = 0; at < declarations_.size(); ++at) {
    for (const auto& [kind, name] : meanings_[at].names) {
      if (kind != Kind::alias || is_cut_[at]) continue;
      for (const Reference& reference : of(at)) {
        if (!reference.is_completed || declarations_[at].tokens[reference.at] == name) continue;
        for (const std::size_t body : reference.targets)
          add(name, {body, scopes_.of(at), Kind::type});
      }
    }
  }
}

void References::cut(std::size_t declaration) {
  is_cut_[declaration] = true;
  for (const DeclaredName& declared : meanings_[declaration].names) {
    names_[declared.name].has_cut = true;
  }
}

bool References::lies_in_live_namespace(std::size_t declaration) const {
  return live_.contains(scopes_.of(declaration));
}

void References::enliven_namespace_of(std::size_t declaration) {
  const auto& names = meanings_[declaration].names;
  const bool only_announces = names.size() == 1 && names[0].kind == Kind::incomplete_class;
  if (!only_announces) live_.insert(scopes_.of(declaration));
}

void References::enliven_all_seen_from(std::size_t declaration) {
  live_.merge(scopes_.seen_from(declaration));
}

Reference References::resolve(std::size_t declaration, std::size_t at) const {
  const Tokens tokens = declarations_[declaration].tokens;
  const std::vector<Entity>& entities = names_.at(tokens[at]).entities;
  const std::string_view before = at > 0 ? tokens[at - 1] : "";
  const std::string_view after = at + 1 < tokens.size() ? tokens[at + 1] : "";
  const bool is_call = after == "(" || after == "<";
  const bool is_elaborated = is_one_of(before, class_keys);
  const auto can_be_meant = [&](const Entity& entity) {
    return (after != "::" && !is_elaborated) || is_type(entity.kind) || entity.kind == Kind::space;
  };
  const auto stays = [&](const Entity& entity) {
    return !is_cut_[entity.declaration] && entity.declaration <= declaration &&
           can_be_meant(entity);
  };
  const ScopeSet searched = scopes_.searched_for(declaration, at, [&](Scope scope) {
    return std::ranges::any_of(entities, [&](const Entity& entity) {
      return entity.scope == scope && entity.declaration < declaration && stays(entity);
    });
  });

  Reference reference{.at = at};
  std::vector<const Entity*> rest;
  for (const Entity& entity : entities) {
    if (stays(entity) && searched.contains(entity.scope)) rest.push_back(&entity);
  }
  const auto& declared = meanings_[declaration].names;
  const auto own = std::ranges::find(declared, tokens[at].data(),
                                     [](const DeclaredName& name) { return name.name.data(); });
  if (own != declared.end() && own->kind == Kind::incomplete_class) return reference;
  // Arguments lead nowhere from the name of a type, or from the name that is being declared.
  const bool looks_at_arguments =
      before != "::" && own == declared.end() &&
      (rest.empty() || !std::ranges::all_of(rest, is_type, &Entity::kind));
  // As `timezone` and `stat` do, a variable or a function hides the class of its name.
  const auto is_hidden = [&](const Entity& entity) {
    return is_type(entity.kind) && !is_elaborated && after != "::" &&
           std::ranges::any_of(rest, [&](const Entity* other) {
             return other->scope == entity.scope &&
                    (other->kind == Kind::value || other->kind == Kind::function);
           });
  };
  // A function that is being defined meets only what its own namespace has by that name.
  const bool is_defined =
      own != declared.end() && own->kind == Kind::function && declarations_[declaration].has_body();
  bool has_class = false;
  bool only_redeclares = true;
  for (const Entity& entity : entities) {
    if (!is_cut_[entity.declaration] || !can_be_meant(entity) || is_hidden(entity)) continue;
    if (is_defined && entity.scope != scopes_.of(declaration)) continue;
    const bool is_called = is_call && entity.kind == Kind::function;
    const bool is_earlier = entity.declaration < declaration || entity.kind == Kind::type;
    if (!searched.contains(entity.scope) || !is_earlier) {
      if (is_called && looks_at_arguments && live_.contains(entity.scope)) {
        reference.by_arguments.push_back(entity.declaration);
      }
      continue;
    }
    const auto is_same = [&](const Entity* other) {
      return other->scope == entity.scope &&
             (is_type(entity.kind) ? is_type(other->kind)
                                   : entity.kind == Kind::space && other->kind == Kind::space);
    };
    const bool redeclares = std::ranges::any_of(rest, is_same);
    if (redeclares && entity.kind == Kind::space) continue;
    only_redeclares &= redeclares;
    has_class |= entity.kind == Kind::type || entity.kind == Kind::incomplete_class;
    reference.is_evident |= is_called || is_elaborated || before == "::";
    reference.targets.push_back(entity.declaration);
  }
  reference.is_completed = !reference.targets.empty() && only_redeclares;
  reference.is_shadowed = !reference.targets.empty() && !rest.empty() && !only_redeclares;
  reference.is_cut_class = has_class && rest.empty();
  return reference;
}

bool References::names_only_types(std::string_view name) const {
  const auto found = names_.find(name);
  return found != names_.end() && found->second.is_only_type;
}

bool References::may_name(std::string_view name, Kind kind) const {
  const auto found = names_.find(name);
  return found != names_.end() &&
         std::ranges::count(found->second.entities, kind, &Entity::kind) > 0;
}

std::vector<std::size_t> References::earlier_namesakes(std::size_t declaration) const {
  std::vector<std::size_t> found;
  for (const DeclaredName& own : meanings_[declaration].names) {
    for (const Entity& entity : names_.at(own.name).entities) {
      if (entity.kind == Kind::function && entity.declaration < declaration &&
          entity.scope == scopes_.of(declaration)) {
        found.push_back(entity.declaration);
      }
    }
  }
  return found;
}

std::vector<Reference> References::of(std::size_t declaration) const {
  if (declarations_[declaration].form != Form::plain) return {};
  const auto outside = [&](std::string_view name) {
    const auto found = names_.find(name);
    if (found == names_.end() || !found->second.has_cut) return Outside::nothing;
    return found->second.is_only_type ? Outside::type : Outside::other;
  };
  std::vector<Reference> references;
  for (const std::size_t at : find_mentions(declarations_[declaration], outside)) {
    Reference reference = resolve(declaration, at);
    if (!reference.targets.empty() || !reference.by_arguments.empty()) {
      references.push_back(std::move(reference));
    }
  }
  return references;
}

}  // namespace kw::cc
