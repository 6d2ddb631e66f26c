#include "model/python/stable_abi.h"

#include <map>

#include "model/document.h"
#include "model/python/version.h"

namespace kw {

std::optional<unsigned> stable_since(std::string_view symbol) {
  static const auto minors = [] {
    std::map<std::string, unsigned, std::less<>> by_name;
    const Value table = embedded_table("data/stable_abi.toml");
    for (const Value& row : table.at("added").items) {
      const auto minor = static_cast<unsigned>(Version::parse(row.at("python").string()).part(1));
      for (const std::string& name : row.at("symbols").words()) by_name[name] = minor;
    }
    return by_name;
  }();
  const auto found = minors.find(symbol);
  if (found == minors.end()) return std::nullopt;
  return found->second;
}

}  // namespace kw
