#include "compile/sharing/device_cut.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using Kind = DeclaredName::Kind;

// What __device__, __global__ and the like expand to.
bool has_device_attribute(Tokens tokens) {
  for (std::size_t at = 3; at < tokens.size(); ++at) {
    if (tokens[at - 3] == "__attribute__" &&
        is_one_of(tokens[at], "device global constant managed shared")) {
      return true;
    }
  }
  return false;
}

// The host code alone may instantiate it, and nothing would tell that it is missing.
bool is_device_variable_template(const Declaration& declaration, const Meaning& meaning) {
  return meaning.is_template && !declaration.has_body() && !meaning.has("constexpr") &&
         !meaning.names.empty() && meaning.names.back().kind == Kind::value &&
         has_device_attribute(declaration.tokens);
}

// Whether nothing but a call at run time depends on the function's body.
bool can_lose_body(const Declaration& declaration) {
  return declaration.has_body() && std::ranges::none_of(declaration.head(), [](auto token) {
           return is_one_of(token, "constexpr consteval auto try");
         });
}

// Cuts what one use of Python lies in, or returns why not.
std::string cut_use(Cut& cut, const PythonUse& use) {
  const Declaration& declaration = cut.declarations()[use.declaration];
  if (has_device_attribute(declaration.tokens)) {
    return use.is_certain ? format("{} beside device code", cut.describe(use)) : "";
  }
  if (use.at >= declaration.head_size && can_lose_body(declaration)) {
    cut.remove_body(use.declaration);
  } else if (cut.meaning(use.declaration).is_nameless && !cut.is_for_cut_class(use.declaration)) {
    return format("{} in a declaration that takes effect without being named", cut.describe(use));
  } else {
    cut.remove(use.declaration);
  }
  return "";
}

}  // namespace

std::string cut_host_code(Cut& cut) {
  for (std::size_t at = 0; at < cut.declarations().size(); ++at) {
    if (is_device_variable_template(cut.declarations()[at], cut.meaning(at))) {
      return format("it has a __device__ variable template ({})", cut.place_of(at));
    }
  }
  const auto places = [&] {
    std::vector<std::size_t> declarations;
    for (const PythonUse& use : cut.uses()) declarations.push_back(use.declaration);
    return declarations;
  };
  for (std::vector<std::size_t> before; before != places(); cut.find_uses()) {
    before = places();
    for (const PythonUse& use : cut.uses()) {
      if (!cut.stays(use.declaration)) continue;
      if (std::string obstacle = cut_use(cut, use); !obstacle.empty()) return obstacle;
    }
  }
  return "";
}

std::string with_missing_kernels_refused(std::string_view host_text) {
  constexpr std::string_view idle_body = "::cudaLaunchKernel(0, 0, 0, 0, 0, 0);";
  if (contains(host_text, "__wrapper__device_stub_") && !contains(host_text, idle_body)) {
    throw Error("this nvcc does not show a missing kernel");
  }
  return replace_all(host_text, idle_body,
                     R"(__asm__ volatile(".error \"a kernel is missing\"");)");
}

}  // namespace kw::cc
