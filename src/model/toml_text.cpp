#include "model/toml_text.h"

#include "base/text.h"

namespace kw {

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    const auto byte = static_cast<unsigned char>(letter);
    quoted += byte < ' ' || byte == 0x7f ? format("\\u{:04X}", byte) : std::string(1, letter);
  }
  return quoted + '"';
}

std::string toml_list(const std::vector<std::string>& texts) {
  return format("[{}]", join(collect(texts, toml_string), ", "));
}

std::string toml_table(const std::map<std::string, std::string>& values) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const auto& [name, value] : values) {
    const bool is_bare = !name.empty() && !matches_glob("*[!A-Za-z0-9_-]*", name);
    items.push_back(format("{} = {}", is_bare ? name : toml_string(name), value));
  }
  return format("{{ {} }}", join(items, ", "));
}

}  // namespace kw
