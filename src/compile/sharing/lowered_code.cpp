#include "compile/sharing/lowered_code.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/text.h"
#include "compile/sharing/declarations.h"
#include "compile/tokens.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using Names = std::vector<std::string_view>;

// A pragma is one token. Other directives only mark lines, or are the same in every such file.
std::vector<std::string_view> lowered_tokens(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    std::string_view line = trim(take_line(text));
    if (line.starts_with("#pragma")) tokens.push_back(line);
    if (line.starts_with('#')) continue;
    for (std::string_view token; !(token = take_token(line)).empty();) tokens.push_back(token);
  }
  return tokens;
}

Declaration first_lowered(Tokens tokens) {
  if (tokens[0].starts_with('#')) return {.tokens = tokens.first(1), .head_size = 1};
  bool has_initialiser = false;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == ";") return {.tokens = tokens.first(at + 1), .head_size = at + 1};
    has_initialiser |= tokens[at] == "=";
    if (!is_one_of(tokens[at], "( [ {")) continue;
    const bool is_body =
        tokens[at] == "{" && at > 0 && is_one_of(tokens[at - 1], ") ]") && !has_initialiser;
    const std::size_t open = std::exchange(at, closing_bracket(tokens, at));
    if (is_body && at < tokens.size()) return {.tokens = tokens.first(at + 1), .head_size = open};
  }
  return {.tokens = tokens};
}

// No word of the compiler's, as `__inline__` is.
bool is_own_name(std::string_view token) {
  return is_name(token) && !(token.starts_with("__") && token.ends_with("__")) &&
         !is_one_of(token, "static extern void const char short int long unsigned float double");
}

// Where it is in doubt, it lists too many. `types` are those declared so far.
Names declared_by(const Declaration& declaration,
                  const std::unordered_set<std::string_view>& types) {
  const Tokens tokens = declaration.head();
  // A definition names its parameters too.
  const std::string_view endings = declaration.has_body() ? "(" : "( ) [ ; , = __attribute__";
  Names names;
  for (std::size_t at = 0; at + 1 < tokens.size() && tokens[at] != "="; ++at) {
    const std::string_view token = tokens[at];
    const std::string_view next = tokens[at + 1];
    const bool is_tag = at > 0 && is_one_of(tokens[at - 1], class_keys);
    if (next == "(" && is_one_of(token, "__attribute__ ___device__ __val_param")) {
      at = closing_bracket(tokens, at + 1);
    } else if (token == "{" && tokens[0] != "enum") {
      at = closing_bracket(tokens, at);
    } else if (token == "{") {
      const Tokens body = tokens.first(closing_bracket(tokens, at)).subspan(at);
      for (std::size_t in = 1; in < body.size(); ++in) {
        if (is_one_of(body[in - 1], "{ ,")) names.push_back(body[in]);
      }
      at += body.size();
    } else if (is_tag ? is_one_of(next, "{ ; :")
                      : is_one_of(next, endings) && is_own_name(token) && !types.contains(token)) {
      names.push_back(token);
    }
  }
  return names;
}

}  // namespace

Digest digest_of_lowered_code(std::string_view text, std::string_view ptx) {
  const std::vector<std::string_view> all = lowered_tokens(text);
  std::deque<Tokens> reached;
  std::unordered_map<std::string_view, std::vector<Tokens>> waiting;
  std::unordered_set<std::string_view> types;
  for (Tokens rest = all; !rest.empty();) {
    const Declaration declaration = first_lowered(rest);
    const Tokens tokens = declaration.tokens;
    rest = rest.subspan(tokens.size());
    const Names names = declared_by(declaration, types);
    // A pragma has no name, nor has what is not understood.
    if (names.empty() || std::ranges::count(declaration.head(), "__global__") > 0)
      reached.push_back(tokens);
    for (const std::string_view name : names) waiting[name].push_back(tokens);
    if (tokens[0] == "typedef") types.insert(names.begin(), names.end());
  }

  const auto reach = [&](std::string_view name) {
    if (const auto named = waiting.extract(name))
      reached.insert(reached.end(), named.mapped().begin(), named.mapped().end());
  };
  while (!ptx.empty()) {
    // The lines that declare a kernel, a function or a variable.
    std::string_view line = take_line(ptx);
    if (!line.starts_with('.')) continue;
    for (std::string_view token; !(token = take_token(line)).empty();) reach(token);
  }

  Sha256 hash;
  std::unordered_map<std::string_view, std::size_t> numbers;
  std::unordered_set<const std::string_view*> hashed;
  while (!reached.empty()) {
    const Tokens tokens = reached.front();
    reached.pop_front();
    if (!hashed.insert(tokens.data()).second) continue;
    std::string words;
    for (const std::string_view token : tokens) {
      reach(token);
      // Those that a program can see are in the PTX.
      if (starts_with_one_of(token, "_Z __T __cuda_local_var_ __nv_static_")) {
        words += "@" + std::to_string(numbers.try_emplace(token, numbers.size()).first->second);
      } else {
        words += token;
      }
      words += ' ';
    }
    hash.field(words);
  }
  return hash.digest();
}

}  // namespace kw::cc
