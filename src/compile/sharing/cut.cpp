#include "compile/sharing/cut.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "compile/sharing/pattern.h"
#include "compile/sharing/repeats.h"
#include "compile/tokens.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using Form = Declaration::Form;
using Kind = DeclaredName::Kind;

// One that spans files stays if either end does.
std::vector<Origin> origins_of(const std::vector<Declaration>& declarations, const UnitText& unit,
                               const Origins& origins) {
  const auto of = [&](std::string_view token) { return origins.of[unit.line_of(token).inclusion]; };
  std::vector<Origin> found;
  found.reserve(declarations.size());
  for (const Declaration& declaration : declarations) {
    found.push_back(std::min(of(declaration.tokens.front()), of(declaration.tokens.back())));
  }
  return found;
}

std::vector<bool> at_least(const std::vector<Origin>& origins, Origin least) {
  std::vector<bool> are(origins.size());
  for (std::size_t at = 0; at < origins.size(); ++at) are[at] = origins[at] >= least;
  return are;
}

// A prototype of what no other unit defines.
bool awaits_body(const Declaration& declaration, const Meaning& meaning) {
  return !declaration.has_body() && meaning.has("inline static constexpr");
}

bool only_steers_warnings(std::string_view pragma) {
  return starts_with_one_of(trim(pragma.substr(pragma.find("pragma") + 6)), "nv_diag diag_") ||
         contains(pragma, " diagnostic ");
}

// Takes back a `diagnostic push` that the last excerpt pops with nothing but its like between.
// pybind11 has such pairs for some Pythons only.
void drop_empty_push(std::vector<Excerpt>& excerpts) {
  const auto is = [](const Excerpt& excerpt, std::string_view what) {
    return excerpt.tokens[0].starts_with(format("#pragma GCC diagnostic {}", what));
  };
  if (!excerpts.back().tokens[0].starts_with('#') || !is(excerpts.back(), "pop")) return;
  const auto before = std::find_if_not(excerpts.rbegin() + 1, excerpts.rend(),
                                       [&](const Excerpt& one) { return is(one, "ignored"); });
  if (before != excerpts.rend() && is(*before, "push"))
    excerpts.erase(std::prev(before.base()), excerpts.end());
}

}  // namespace

Cut::Cut(const UnitText& unit, const Origins& origins, bool is_c)
    : unit_(unit),
      is_c_(is_c),
      declarations_(declarations_of(unit)),
      origins_(origins_of(declarations_, unit, origins)),
      references_(declarations_, at_least(origins_, Origin::binding)),
      effects_(unit, declarations_, origins_, references_),
      stays_(at_least(origins_, Origin::binding)),
      needs_python_(at_least(origins_, Origin::python)),
      lacks_body_(declarations_.size()) {
  stays_.flip();
  ranks_.reserve(declarations_.size());
  for (const Declaration& declaration : declarations_) {
    ranks_.push_back(origins.rank[unit.line_of(declaration.tokens.front()).inclusion]);
  }
  for (std::size_t at = 0; at < declarations_.size(); ++at) {
    if (origins_[at] == Origin::project && declarations_[at].form == Form::plain) {
      references_.enliven_all_seen_from(at);
    }
  }
  std::size_t live = 0;
  for (auto before = std::ssize(stays_) + 1; before != std::ranges::count(stays_, true);) {
    before = std::ranges::count(stays_, true);
    const bool has_new_overloads = std::exchange(live, references_.count_live_namespaces()) !=
                                   references_.count_live_namespaces();
    for (std::size_t at = 0; at < declarations_.size(); ++at) {
      if (!stays_[at]) {
        check_unnamed(at);
      } else if (has_new_overloads && origins_[at] != Origin::project) {
        check_library(at);
      }
    }
    find_uses();
  }
}

bool Cut::restore(const std::vector<std::size_t>& wanted) {
  // Each with the one that it was reached from.
  std::vector<std::pair<std::size_t, std::size_t>> work;
  std::unordered_set<std::size_t> seen;
  const auto want = [&](const std::vector<std::size_t>& targets, std::size_t from) {
    for (const std::size_t target : targets) {
      if (!stays_[target] && seen.insert(target).second) work.emplace_back(target, from);
    }
  };
  want(wanted, SIZE_MAX);
  for (std::size_t at = 0; at < work.size(); ++at) {
    if (needs_python_[work[at].first]) {
      for (; at != SIZE_MAX; at = work[at].second) needs_python_[work[at].first] = true;
      return false;
    }
    for (const Reference& reference : references_.of(work[at].first)) {
      want(reference.targets, at);
      want(overloads(reference), at);
    }
  }
  for (const auto& [declaration, from] : work) {
    stays_[declaration] = true;
    if (declarations_[declaration].form == Form::plain)
      references_.enliven_namespace_of(declaration);
  }
  return true;
}

std::vector<std::size_t> Cut::overloads(const Reference& reference) const {
  std::vector<std::size_t> functions = reference.by_arguments;
  std::erase_if(functions, [&](std::size_t function) { return is_for_cut_class(function); });
  return functions;
}

bool Cut::is_for_cut_class(std::size_t declaration) const {
  const Pattern pattern(declarations_[declaration], meaning(declaration));
  return std::ranges::any_of(references_.of(declaration), [&](const Reference& reference) {
    return reference.is_cut_class && !stays_[reference.targets.front()] &&
           pattern.needs(reference.at);
  });
}

bool Cut::head_needs_python(std::size_t declaration) {
  return origins_[declaration] == Origin::python ||
         std::ranges::any_of(references_.of(declaration), [&](const Reference& reference) {
           return reference.at < declarations_[declaration].head_size &&
                  std::ranges::find(reference.targets, declaration) == reference.targets.end() &&
                  !restore(reference.targets);
         });
}

// A library's header that does not include Python's is written to do without them. Only a name that
// would change its meaning needs care, and an overload for the library's own types.
void Cut::check_library(std::size_t declaration) {
  for (const Reference& reference : references_.of(declaration)) {
    const auto is_by_python = [&](std::size_t target) {
      return origins_[target] == Origin::by_python;
    };
    std::vector<std::size_t> wanted = overloads(reference);
    if (reference.is_shadowed || reference.is_evident ||
        std::ranges::any_of(reference.targets, is_by_python)) {
      wanted.insert(wanted.end(), reference.targets.begin(), reference.targets.end());
    }
    for (const std::size_t target : wanted) {
      if (restore({target}) || reference.is_completed || !obstacle_.empty()) continue;
      const auto& names = meaning(target).names;
      const bool is_function = !names.empty() && names.back().kind == Kind::function;
      if (is_function ? !head_needs_python(target) : reference.is_shadowed) {
        obstacle_ = format("{} ({}) may mean the one at {}, which uses Python",
                           declarations_[declaration].tokens[reference.at], place_of(declaration),
                           place_of(target));
      }
    }
  }
}

bool Cut::is_unused_literal_operator(std::size_t declaration) const {
  const Tokens head = declarations_[declaration].head();
  const auto name = std::ranges::find(head, "operator");
  if (head.end() - name < 3 || name[1] != "\"\"") return false;
  const auto has_suffix = [&](std::string_view token) { return token.ends_with(name[2]); };
  for (std::size_t at = 0; at < declarations_.size(); ++at) {
    if (origins_[at] == Origin::project &&
        std::ranges::any_of(declarations_[at].tokens, has_suffix)) {
      return false;
    }
  }
  return true;
}

bool Cut::takes_effect_unnamed(std::size_t declaration) const {
  if (origins_[declaration] == Origin::binding && effects_.has_any(declaration)) {
    return true;
  }
  const Declaration& own = declarations_[declaration];
  if (!meaning(declaration).is_nameless) {
    return origins_[declaration] == Origin::binding && own.has_body() &&
           std::ranges::any_of(references_.earlier_namesakes(declaration), [&](std::size_t other) {
             return stays_[other] && awaits_body(declarations_[other], meaning(other));
           });
  }
  return (references_.lies_in_live_namespace(declaration) ||
          Pattern(own, meaning(declaration)).is_foreign_class()) &&
         !is_for_cut_class(declaration) && !is_unused_literal_operator(declaration);
}

void Cut::check_unnamed(std::size_t declaration) {
  const Declaration& own = declarations_[declaration];
  if (own.form == Form::pragma) {
    stays_[declaration] =
        origins_[declaration] == Origin::binding || !only_steers_warnings(own.tokens[0]);
  } else if (own.form == Form::plain && takes_effect_unnamed(declaration) &&
             !restore({declaration}) && obstacle_.empty()) {
    obstacle_ = format("the declaration at {} uses Python, and takes effect without being named",
                       place_of(declaration));
  }
}

void Cut::find_uses() {
  uses_.clear();
  for (std::size_t at = 0; at < declarations_.size(); ++at) {
    if (origins_[at] != Origin::project || !stays_[at]) continue;
    for (const Reference& reference : references_.of(at)) {
      if (lacks_body_[at] && reference.at >= declarations_[at].head_size) break;
      const bool lacks_overload = !restore(overloads(reference));
      if (restore(reference.targets) && !lacks_overload) continue;
      // C takes an unknown name for that of a function, or of a parameter.
      uses_.push_back({at, reference.at,
                       is_c_ || lacks_overload || reference.is_evident || reference.is_shadowed ||
                           reference.is_completed});
    }
  }
}

void Cut::remove(std::size_t declaration) {
  references_.cut(declaration);
  stays_[declaration] = false;
  needs_python_[declaration] = true;
}

void Cut::remove_body(std::size_t declaration) {
  lacks_body_[declaration] = true;
}

std::string Cut::place_of(std::size_t declaration) const {
  const TextLine& line = unit_.line_of(declarations_[declaration].tokens.front());
  return format("{}:{}", fs::path(line.path).filename(), line.number);
}

std::string Cut::describe(const PythonUse& use) const {
  const std::string_view name = declarations_[use.declaration].tokens[use.at];
  const TextLine& line = unit_.line_of(name);
  return format("it uses {} ({}:{})", name, fs::path(line.path).filename(), line.number);
}

std::string Cut::text() const {
  // A block is written where something in it is. Python's own hold only C's headers, which open
  // theirs themselves.
  std::vector<bool> written = stays_;
  for (const std::size_t at : repeated_declarations(declarations_, stays_, unit_)) {
    if (origins_[at] == Origin::library) written[at] = false;
  }
  for (std::size_t at = declarations_.size(); at-- > 0;) {
    const Declaration& declaration = declarations_[at];
    if (written[at] && declaration.block != SIZE_MAX && declaration.form != Form::pragma &&
        declaration.form != Form::closing) {
      written[declaration.block] = true;
    }
    if (declaration.form == Form::opening && origins_[at] == Origin::python) written[at] = false;
  }
  std::vector<std::size_t> order(declarations_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto python = std::ranges::find_if(order, [&](std::size_t at) {
    return origins_[at] >= Origin::by_python || ranks_[at] != SIZE_MAX;
  });
  const auto after = std::find_if(python, order.end(), [&](std::size_t at) {
    return origins_[at] < Origin::by_python && ranks_[at] == SIZE_MAX;
  });
  std::ranges::stable_sort(python, after, {}, [&](std::size_t at) { return ranks_[at]; });

  std::vector<Excerpt> excerpts;
  for (const std::size_t at : order) {
    const Declaration& declaration = declarations_[at];
    if (!written[declaration.form == Form::closing ? declaration.block : at]) continue;
    excerpts.push_back(lacks_body_[at] ? Excerpt{declaration.head(), " { for (;;) {} }"}
                                       : Excerpt{declaration.tokens});
    drop_empty_push(excerpts);
  }
  return unit_.write(excerpts);
}

}  // namespace kw::cc
