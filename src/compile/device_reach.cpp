#include "compile/device_reach.h"

#include <algorithm>
#include <span>
#include <unordered_set>

#include "base/text.h"
#include "compile/declarations.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using Declarations = std::vector<Declaration>;
using Names = std::unordered_set<std::string_view>;

// The first of these among the first `count` tokens; empty if there is none.
std::string_view first_named(const Declaration& declaration, const Names& names,
                             std::size_t count) {
  for (const std::string_view token : std::span(declaration.tokens).first(count)) {
    if (names.contains(token)) return token;
  }
  return {};
}

// The declarations that `belongs` picks, which it judges by the names of those picked so far.
template <typename Belongs>
std::vector<bool> closure(const Declarations& declarations, Names& names, Belongs belongs) {
  std::vector<bool> picked(declarations.size());
  for (bool grew = true; std::exchange(grew, false);) {
    for (std::size_t at = 0; at < declarations.size(); ++at) {
      if (picked[at] || !belongs(declarations[at])) continue;
      picked[at] = grew = true;
      names.insert(declarations[at].declared.begin(), declarations[at].declared.end());
    }
  }
  return picked;
}

// Host code makes device code only by instantiating a template. These are the names through which
// it can get at one of the project's: a plain function's body is compiled in any case.
Names names_of_templates(const Declarations& declarations) {
  Names names;
  closure(declarations, names, [&](const Declaration& declaration) {
    return declaration.has("template auto decltype", declaration.head) ||
           !first_named(declaration, names, declaration.head).empty();
  });
  return names;
}

bool has_device_code(const Declaration& declaration) {
  if (declaration.has("<<< __device__ __global__ __constant__ __managed__ __shared__")) return true;
  // The preprocessor has turned __device__ into __attribute__((device)).
  const std::vector<std::string_view>& tokens = declaration.tokens;
  for (std::size_t at = 2; at < tokens.size(); ++at) {
    if (tokens[at - 2] == "(" && tokens[at - 1] == "(" &&
        is_one_of(tokens[at], "device global constant managed shared")) {
      return true;
    }
  }
  return false;
}

// Why a declaration that depends on Python cannot be set aside; empty if it can.
std::string obstacle_in(const Declaration& declaration, const Names& templates) {
  if (has_device_code(declaration)) return "Python's names reach a kernel or its launch";
  // Other code can use these without naming them, or by a name that the split does not find.
  if (declaration.has("template operator constexpr consteval typedef friend", declaration.head) ||
      declaration.tokens.back() == "{") {
    return "Python's names reach a declaration that device code may use";
  }
  const std::string_view name = first_named(declaration, templates, declaration.tokens.size());
  return name.empty() ? "" : format("code that uses Python names {}, which may make kernels", name);
}

}  // namespace

Verdict judge_device_reach(std::string_view text,
                           const std::function<bool(std::string_view)>& is_of_bindings) {
  const std::optional<Declarations> declarations = split_declarations(text);
  if (!declarations) return {.obstacle = "its brackets cannot be followed"};
  Names dependent;
  const std::vector<bool> uses_python =
      closure(*declarations, dependent, [&](const Declaration& declaration) {
        return std::ranges::any_of(declaration.tokens, [&](std::string_view token) {
          return dependent.contains(token) || is_of_bindings(token);
        });
      });
  const Names templates = names_of_templates(*declarations);
  Sha256 rest;
  for (std::size_t at = 0; at < declarations->size(); ++at) {
    const Declaration& declaration = (*declarations)[at];
    if (uses_python[at]) {
      std::string obstacle = obstacle_in(declaration, templates);
      if (!obstacle.empty()) return {.obstacle = std::move(obstacle)};
    } else if (declaration.has("operator", declaration.head) &&
               declaration.has("template", declaration.head) && declaration.has("<<<")) {
      return {.obstacle = "an operator launches a kernel"};
    } else {
      rest.field(declaration.text);
    }
  }
  return {.digest = rest.digest()};
}

}  // namespace kw::cc
