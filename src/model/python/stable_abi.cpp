#include "model/python/stable_abi.h"

#include <map>

#include "model/document.h"

namespace kw {
namespace {

class FirstVersions {
 public:
  FirstVersions(const char* file, const char* column) {
    const Value table = embedded_table(file);
    for (const Value& row : table.at("added").items) {
      const Version version = Version::parse(row.at(column).string());
      for (const std::string& name : row.at("symbols").words()) by_name_[name] = version;
    }
  }

  std::optional<Version> of(std::string_view symbol) const {
    const auto found = by_name_.find(symbol);
    return found == by_name_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::map<std::string, Version, std::less<>> by_name_;
};

}  // namespace

std::optional<unsigned> stable_since(std::string_view symbol) {
  static const FirstVersions table("data/stable_abi.toml", "python");
  const auto version = table.of(symbol);
  return version ? std::optional(static_cast<unsigned>(version->part(1))) : std::nullopt;
}

std::optional<Version> torch_stable_since(std::string_view symbol) {
  static const FirstVersions table("data/torch_abi.toml", "torch");
  return table.of(symbol);
}

}  // namespace kw
