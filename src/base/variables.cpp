#include "base/variables.h"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace kw {

std::optional<std::string> own_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Variables Variables::inherited() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    variables.values_.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::optional<std::string> Variables::get(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

std::optional<std::uint64_t> Variables::source_date() const {
  const auto text = get("SOURCE_DATE_EPOCH");
  if (!text || parse_number(*text)) return parse_number(text.value_or(""));
  throw Error::usage(format("SOURCE_DATE_EPOCH is {}", *text), "it must be seconds since 1970");
}

void Variables::prepend(const std::string& name, const std::string& entry) {
  const auto rest = get(name);
  set(name, rest ? entry + ":" + *rest : entry);
}

}  // namespace kw
