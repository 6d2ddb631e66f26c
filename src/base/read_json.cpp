#include "base/read_json.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

constexpr int deepest_nesting = 100;

struct BadJson : Json::exception {
  explicit BadJson(const std::string& why) : Json::exception(0, why.c_str()) {}
};

// Not by the parser's callback, which takes quadratic time on a long array of objects.
void refuse_deep_nesting(std::string_view text) {
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    if (letter == ']' || letter == '}') --depth;
    if (letter == '[' || letter == '{') ++depth;
    if (depth > deepest_nesting)
      throw BadJson(format("it is nested more than {} levels deep", deepest_nesting));
  }
}

}  // namespace

Json parse_json(std::string_view text) {
  refuse_deep_nesting(text);
  return Json::parse(text);
}

Json try_parse_json(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const Json::exception&) {
    return {};
  }
}

std::uint64_t whole_number(const Json& json, std::uint64_t most) {
  if (json.is_number_unsigned() && json.get<std::uint64_t>() <= most)
    return json.get<std::uint64_t>();
  throw BadJson(format("{} is not a whole number from 0 to {}",
                       json.is_number() ? json.dump() : json.type_name(), most));
}

}  // namespace kw
