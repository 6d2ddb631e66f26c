#include "base/variables.h"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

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

void Variables::prepend(const std::string& name, const std::string& entry) {
  const auto rest = get(name);
  set(name, rest ? entry + ":" + *rest : entry);
}

}  // namespace kw
