#include "model/python/licence_expression.h"

#include <algorithm>

#include "base/text.h"
#include "model/document.h"

namespace kw {
namespace {

const Value& spdx() {
  static const Value table = embedded_table("data/spdx.toml");
  return table;
}

bool is_listed(const char* list, std::string_view id) {
  return std::ranges::count(split_list(spdx().at(list).string()), id) != 0;
}

bool is_licence(std::string_view id) {
  if (consume(id, "licenseref-"))
    return !id.empty() && id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == id.npos;
  if (id.ends_with('+')) id.remove_suffix(1);
  return is_listed("licences", id);
}

}  // namespace

std::string licence_expression_fault(std::string_view expression) {
  enum class Last { start, with, licence, whole };
  Last last = Last::start;
  std::size_t depth = 0;
  const std::string spaced = replace_all(replace_all(expression, "(", " ( "), ")", " ) ");
  for (const std::string& word : split_any(spaced, " \t")) {
    const std::string token = to_lower(word);
    const bool has_operand = last == Last::licence || last == Last::whole;
    if (token == "(" && last == Last::start) {
      ++depth;
    } else if (token == ")" && has_operand && depth > 0) {
      --depth;
      last = Last::whole;
    } else if ((token == "and" || token == "or") && has_operand) {
      last = Last::start;
    } else if (token == "with" && last == Last::licence) {
      last = Last::with;
    } else if (has_operand) {
      return format("\"{}\" is out of place", word);
    } else if (last == Last::with ? is_listed("exceptions", token) : is_licence(token)) {
      last = last == Last::with ? Last::whole : Last::licence;
    } else {
      return format("\"{}\" is not in SPDX's list {}", word, spdx().at("version").string());
    }
  }
  return depth == 0 && (last == Last::licence || last == Last::whole) ? "" : "it is incomplete";
}

}  // namespace kw
