#include "compile/sharing/lowered_code.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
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

struct LoweredDeclaration {
  Tokens tokens;
  // A function's definition, a pragma, or what is not understood: it counts without being named.
  bool is_root = true;
};

LoweredDeclaration first_lowered(Tokens tokens) {
  if (tokens[0].starts_with('#')) return {tokens.first(1)};
  bool has_initialiser = false;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == ";") return {tokens.first(at + 1), false};
    has_initialiser |= tokens[at] == "=";
    if (!is_one_of(tokens[at], "( [ {")) continue;
    const bool is_body =
        tokens[at] == "{" && at > 0 && is_one_of(tokens[at - 1], ") ]") && !has_initialiser;
    at = closing_bracket(tokens, at);
    if (is_body && at < tokens.size()) return {tokens.first(at + 1)};
  }
  return {tokens};
}

// Where it is in doubt, it lists too many. `types` are those declared so far.
Names declared_by(Tokens tokens, const std::unordered_set<std::string_view>& types) {
  Names names;
  for (std::size_t at = 0; at + 1 < tokens.size() && tokens[at] != "="; ++at) {
    const std::string_view token = tokens[at];
    const std::string_view next = tokens[at + 1];
    const bool is_tag = at > 0 && is_one_of(tokens[at - 1], class_keys);
    if (next == "(" && is_one_of(token, "__attribute__ ___device__")) {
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
                      : is_name(token) && is_one_of(next, "( ) [ ; , = __attribute__") &&
                            !types.contains(token) &&
                            !is_one_of(token,
                                       "void const char short int long unsigned float double")) {
      names.push_back(token);
    }
  }
  return names;
}

}  // namespace

Digest digest_of_lowered_code(std::string_view text) {
  const std::vector<std::string_view> all = lowered_tokens(text);
  std::vector<Tokens> reached;
  std::unordered_map<std::string_view, std::vector<Tokens>> waiting;
  std::unordered_set<std::string_view> types;
  for (Tokens rest = all; !rest.empty();) {
    const auto [tokens, is_root] = first_lowered(rest);
    rest = rest.subspan(tokens.size());
    const Names names = is_root ? Names() : declared_by(tokens, types);
    if (names.empty()) reached.push_back(tokens);
    for (const std::string_view name : names) waiting[name].push_back(tokens);
    if (tokens[0] == "typedef") types.insert(names.begin(), names.end());
  }

  Sha256 hash;
  std::unordered_map<std::string_view, std::size_t> numbers;
  std::unordered_set<const std::string_view*> hashed;
  for (std::size_t at = 0; at < reached.size(); ++at) {
    const Tokens tokens = reached[at];
    if (!hashed.insert(tokens.data()).second) continue;
    std::string words;
    for (const std::string_view token : tokens) {
      if (const auto named = waiting.extract(token))
        reached.insert(reached.end(), named.mapped().begin(), named.mapped().end());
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
