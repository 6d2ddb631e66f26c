#include "base/secrets.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.h"
#include "base/url.h"

namespace kw {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view mask = "***";
// These bound the work on text that has no spaces.
constexpr std::size_t longest_name = 100;
constexpr std::size_t longest_login = 4096;
// A shorter value is hidden only where it stands as a word, or it would be found by chance.
constexpr std::size_t distinctive_length = 8;
// Where a name says nothing, only so long a value is taken for a token.
constexpr std::size_t token_length = 16;

struct Secret {
  enum class Kind { login, named_query, other_query, value };
  // A part of the text that was searched.
  std::string_view text;
  Kind kind = Kind::value;
};
using Secrets = std::vector<Secret>;
using NameTest = bool (*)(std::string_view);

bool is_letter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

bool is_upper_case(std::string_view name) {
  return std::ranges::none_of(name, [](unsigned char c) { return std::islower(c) != 0; });
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

std::string_view up_to(std::string_view text, std::string_view ends) {
  return text.substr(0, text.find_first_of(ends));
}

bool suggests_secret(std::string_view name) {
  const std::vector<std::string> words = split_any(to_lower(name), "_-.:");
  return has_secret_name(name) || std::ranges::any_of(words, [](const std::string& word) {
           return is_among(word, {"key", "keys", "auth", "authorization", "pat", "pass", "jwt"});
         });
}

// A log quotes source code, which has its `key=` and `num_tokens=`. So this asks for more.
bool names_secret(std::string_view name) {
  const std::string lower = to_lower(name);
  for (const char* end : {"token", "secret", "password", "passwd", "passphrase", "credential",
                          "credentials", "apikey", "authorization"}) {
    if (lower.ends_with(end)) return true;
  }
  const std::vector<std::string> words = split_any(lower, "_-.");
  const bool is_variable = is_upper_case(name);
  if ((words.size() > 1 || (is_variable && !words.empty())) &&
      is_among(words.back(), {"key", "auth", "pat", "pass"}))
    return true;
  return is_variable && std::ranges::any_of(words, [](const std::string& word) {
           return is_among(word, {"token", "secret", "password"});
         });
}

// ${TOKEN}, <password> and what is hidden already.
bool is_placeholder(std::string_view value) {
  if (value.empty() || value == mask || value.starts_with('<')) return true;
  if (!consume(value, "$")) return false;
  return value.starts_with('{') || value.starts_with('(') || is_upper_case(value);
}

void find_in_query(std::string_view query, Secrets& found) {
  while (!query.empty()) {
    const std::string_view item = up_to(query, "&");
    query.remove_prefix(std::min(item.size() + 1, query.size()));
    const std::size_t equals = item.find('=');
    const std::string name = equals == nowhere ? "" : to_lower(item.substr(0, equals));
    const bool is_named = suggests_secret(name) || name == "sig" || name.ends_with("signature");
    found.push_back({item.substr(equals + 1),
                     is_named ? Secret::Kind::named_query : Secret::Kind::other_query});
  }
}

void find_in_urls(std::string_view text, Secrets& found) {
  std::size_t searched = 0;
  for (std::size_t at = text.find("://"); at != nowhere; at = text.find("://", at)) {
    const std::string_view login =
        Url::parse(up_to(text.substr(at, longest_login), " \t\r\n'\""))->login;
    if (login != "git") found.push_back({login, Secret::Kind::login});
    at += 3 + login.size();
    // Indexes can be listed with nothing but a comma between them.
    if (at < searched) continue;
    const std::string_view url = up_to(text.substr(at), " \t\r\n\x1b'\"<>`\\");
    searched = at + url.size();
    if (const std::size_t query = url.find('?'); query != nowhere)
      find_in_query(up_to(url.substr(query + 1), "#"), found);
    // conda's channels have theirs in the path.
    if (const std::size_t path = url.find('/'); path != nowhere && url.substr(path, 3) == "/t/") {
      const std::string_view token = up_to(url.substr(path + 3), "/");
      if (token.size() >= token_length) found.push_back({token, Secret::Kind::named_query});
    }
  }
}

std::string_view name_before(std::string_view text, std::size_t end) {
  std::size_t start = end;
  while (start > 0 && end - start < longest_name &&
         (is_letter(text[start - 1]) || contains("_-.", text.substr(start - 1, 1))))
    --start;
  return text.substr(start, end - start);
}

bool is_quote(std::string_view text, std::size_t at) {
  return at < text.size() && (text[at] == '\'' || text[at] == '"');
}

// A quote before the value, or before its name, makes spaces part of it.
std::string_view value_at(std::string_view text, std::size_t start, std::string_view name) {
  if (text.substr(start).starts_with('\\') && is_quote(text, start + 1))
    return up_to(text.substr(start + 2), "\\\n");
  if (is_quote(text, start)) return up_to(text.substr(start + 1), std::string{text[start], '\n'});
  const std::size_t before = static_cast<std::size_t>(name.begin() - text.begin()) - 1;
  if (is_quote(text, before)) return up_to(text.substr(start), std::string{text[before], '\n'});
  return up_to(text.substr(start), " \t\r\n'\"");
}

// NAME=VALUE, and CMake's -DNAME:TYPE=VALUE.
std::string_view assigned_at(std::string_view text, std::size_t at, NameTest is_secret) {
  std::string_view name = name_before(text, at);
  if (is_among(name, {"STRING", "INTERNAL", "UNINITIALIZED"}) && at > name.size())
    name = name_before(text, at - name.size() - 1);
  std::string_view bare = name;
  consume(bare, "-D");
  if (bare.empty() || text.substr(at, 2) == "==" || !is_secret(bare)) return {};
  return value_at(text, at + 1, name);
}

// "name": "value", and a header of HTTP.
std::string_view listed_at(std::string_view text, std::size_t at) {
  const bool is_quoted = is_quote(text, at - 1);
  const std::string_view name = name_before(text, is_quoted ? at - 1 : at);
  const std::size_t start = text.find_first_not_of(" [", at + 1);
  if (name.empty() || start == nowhere || !names_secret(name)) return {};
  if (is_quoted) return is_quote(text, start) ? value_at(text, start, name) : "";
  if (to_lower(name).ends_with("authorization")) {
    const std::string_view value = up_to(text.substr(start), "\r\n'\"");
    return value.substr(value.find(' ') + 1);
  }
  const bool is_header = start > at + 1 && (contains(name, "-") || is_upper_case(name));
  return is_header ? value_at(text, start, name) : "";
}

// --name value, at its first dash.
std::string_view option_at(std::string_view text, std::size_t at) {
  const std::string_view name = up_to(text.substr(at, longest_name), " =\n'\"`");
  const std::size_t start = at + name.size() + 1;
  if (start >= text.size() || text[start - 1] != ' ' || text[start] == '-') return {};
  const std::string_view value = value_at(text, start, name);
  if (name != "-u" && name != "--user")
    return name.starts_with("--") && names_secret(name) ? value : "";
  // As curl takes a login.
  return contains(value, ":") && !contains(value, "://") ? value.substr(value.find(':') + 1) : "";
}

Secrets find_secrets(std::string_view text, NameTest is_secret) {
  Secrets found;
  find_in_urls(text, found);
  for (std::size_t at = 1; is_secret != nullptr && at < text.size(); ++at) {
    std::string_view value;
    if (text[at] == '=') value = assigned_at(text, at, is_secret);
    if (text[at] == ':') value = listed_at(text, at);
    if (text[at] == '-' && text[at - 1] == ' ') value = option_at(text, at);
    if (value.empty()) continue;
    found.push_back({value});
    at = static_cast<std::size_t>(value.end() - text.begin()) - 1;
  }
  std::erase_if(found, [](const Secret& secret) { return is_placeholder(secret.text); });
  return found;
}

std::string masked(std::string_view text, Secrets secrets) {
  std::ranges::sort(secrets, {}, [](const Secret& secret) { return secret.text.begin(); });
  std::string shown;
  const char* done = text.begin();
  for (const Secret& secret : secrets) {
    if (secret.text.begin() > done || shown.empty())
      shown.append(done, secret.text.begin()).append(mask);
    done = std::max(done, secret.text.end());
  }
  return shown.append(done, text.end());
}

// What a variable such as USE_TOKEN_CACHE or SSH_AUTH_SOCK holds.
bool is_ordinary(const std::string& value) {
  return value.size() < 4 || (value.size() < distinctive_length && parse_number(value)) ||
         is_among(to_lower(value), {"true", "false", "none", "auto"}) ||
         (value.starts_with('/') && access(value.c_str(), F_OK) == 0);
}

// The values that give a secret away, wherever they appear.
std::vector<std::string> values_of(const Secrets& secrets) {
  std::vector<std::string> values;
  for (const auto& [text, kind] : secrets) {
    if (kind == Secret::Kind::login) {
      const std::string_view user = up_to(text, ":");
      if (user.size() >= token_length) values.emplace_back(user);
      if (user != text) values.emplace_back(text.substr(user.size() + 1));
      if (user != text) values.emplace_back(text);
    } else if (kind != Secret::Kind::other_query || text.size() >= token_length) {
      values.emplace_back(text);
      // A value that a shell or a query ends, where the form could not tell.
      values.emplace_back(up_to(text, ";&"));
    }
  }
  return values;
}

}  // namespace

bool has_secret_name(std::string_view name) {
  return matches_any(
      {"*token*", "*secret*", "*passw*", "*credential*", "*key", "*auth", "*_pat", "*_pass"},
      to_lower(name));
}

std::string hide_secrets(std::string_view text) {
  return masked(text, find_secrets(text, names_secret));
}

std::string hide_url_secrets(std::string_view text) {
  return masked(text, find_secrets(text, nullptr));
}

std::string shown_value(std::string_view name, std::string_view value) {
  return suggests_secret(name) ? std::string(mask)
                               : masked(value, find_secrets(value, suggests_secret));
}

bool has_url_secret(std::string_view text) {
  return std::ranges::any_of(find_secrets(text, nullptr), [](const Secret& secret) {
    if (secret.kind != Secret::Kind::login) return secret.kind == Secret::Kind::named_query;
    return !is_placeholder(secret.text.substr(secret.text.find(':') + 1));
  });
}

void SecretFilter::learn_value(std::string_view value) {
  for (const std::string& line : split_any(value, "\r\n")) {
    for (const std::string& form : {line, percent_decoded(line), percent_encoded(line)}) {
      if (!is_ordinary(line) && !is_ordinary(form) && !is_placeholder(form)) values_.insert(form);
    }
  }
}

void SecretFilter::learn(std::string_view text) {
  for (const std::string& value : values_of(find_secrets(text, names_secret))) learn_value(value);
}

void SecretFilter::learn(std::string_view name, std::string_view value) {
  // A model's tokenizer has a name that the log needs.
  if (suggests_secret(replace_all(to_lower(name), "tokenizer", ""))) learn_value(value);
  learn(value);
}

void SecretFilter::learn(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    // git's GIT_CONFIG_KEY_n is the name of a setting.
    learn(name.starts_with("GIT_CONFIG_KEY_") ? "" : name, value);
  }
}

std::string SecretFilter::hide(std::string_view text) const {
  Secrets found = find_secrets(text, names_secret);
  for (const std::string& value : values_) {
    for (std::size_t at = text.find(value); at != nowhere; at = text.find(value, at)) {
      const std::size_t end = at + value.size();
      const bool is_word =
          (at == 0 || !is_letter(text[at - 1])) && (end == text.size() || !is_letter(text[end]));
      if (is_word || value.size() >= distinctive_length)
        found.push_back({text.substr(at, value.size())});
      at = end;
    }
  }
  return masked(text, std::move(found));
}

}  // namespace kw
