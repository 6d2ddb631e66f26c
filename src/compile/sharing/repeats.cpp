#include "compile/sharing/repeats.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

namespace kw::cc {
namespace {

// `using a::f;` takes the overloads that there are by then.
bool can_be_repeated(const Declaration& declaration) {
  const Tokens tokens = declaration.tokens;
  if (declaration.form == Declaration::Form::opening) return true;
  return declaration.form == Declaration::Form::plain && std::ranges::count(tokens, "{") == 0 &&
         (tokens[0] != "using" || std::ranges::count(tokens, "=") > 0) &&
         !meaning_of(declaration).names.empty();
}

}  // namespace

std::vector<std::size_t> repeated_declarations(const std::vector<Declaration>& declarations,
                                               const std::vector<bool>& stays,
                                               const UnitText& unit) {
  // By their block's first opening, and their words.
  std::map<std::pair<std::size_t, std::string>, std::size_t> known;
  std::vector<std::size_t> first(declarations.size());
  std::vector<std::size_t> repeated;
  for (std::size_t at = 0; at < declarations.size(); ++at) {
    const Declaration& declaration = declarations[at];
    first[at] = at;
    const bool is_system =
        unit.inclusions()[unit.line_of(declaration.tokens[0]).inclusion].is_system;
    if (!stays[at] || is_system || !can_be_repeated(declaration)) continue;
    std::string words;
    for (const std::string_view token : declaration.tokens) words.append(token).push_back(' ');
    const std::size_t block = declaration.block == SIZE_MAX ? SIZE_MAX : first[declaration.block];
    first[at] = known.try_emplace({block, std::move(words)}, at).first->second;
    if (first[at] != at) repeated.push_back(at);
  }
  return repeated;
}

}  // namespace kw::cc
