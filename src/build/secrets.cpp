#include "build/secrets.h"

#include <algorithm>

#include "base/log.h"
#include "base/secret_name.h"
#include "base/text.h"
#include "base/url.h"

namespace kw {
namespace {

// Hiding too much does no harm here.
bool suggests_secret(std::string_view name) {
  const std::string lower = to_lower(name);
  return has_secret_name(name) || contains(lower, "key") || contains(lower, "auth");
}

}  // namespace

std::string shown_value(const std::string& name, const std::string& value) {
  if (suggests_secret(name)) return "***";
  std::string text = hide_credentials(value);
  for (std::size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
    const std::size_t start = text.find_last_of(" \t\n?&;/", at) + 1;
    if (!suggests_secret(std::string_view(text).substr(start, at - start))) continue;
    // A quote, before the name or before the value, makes spaces part of the value.
    std::size_t end = text.find_first_of(" \t\n", at);
    for (const std::size_t quote : {start, at + 1}) {
      if (text[quote] == '\'' || text[quote] == '"')
        end = text.find(text[quote], std::max(quote, at) + 1);
    }
    text.replace(at + 1, end == std::string::npos ? end : end - at - 1, "***");
  }
  return text;
}

}  // namespace kw
