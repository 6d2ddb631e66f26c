// The one filter that keeps secrets out of logs, records, pages and the console.
//
// A secret is known by its form, or because a SecretFilter has learnt its value. The forms are a
// URL's login and query, and what follows a telling name: API_TOKEN=x, --password x, "secret": "x"
// and Authorization: x.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/variables.h"

namespace kw {

// Of a variable. The keys of containers' layers depend on the answer.
bool has_secret_name(std::string_view name);

// Each of these puts "***" in a secret's place.
std::string hide_secrets(std::string_view text);
// Only those of URLs, for text whose other words must stay as they are.
std::string hide_url_secrets(std::string_view text);
// A setting or a variable. Any name that hints at a secret counts, its own or one in the value.
std::string shown_value(std::string_view name, std::string_view value);

// Whether a URL in the text has a login, or a query with a token. A placeholder is neither.
bool has_url_secret(std::string_view text);

// Also hides a secret that a program prints back without its name.
class SecretFilter {
 public:
  // The secrets that hide_secrets() would find.
  void learn(std::string_view text);
  // Those that shown_value() would.
  void learn(std::string_view name, std::string_view value);
  void learn(const Variables& variables);

  std::string hide(std::string_view text) const;

 private:
  void learn_value(std::string_view value);

  std::set<std::string> values_;
};

}  // namespace kw
