#include "model/python/requirement.h"

#include <algorithm>

#include "base/text.h"

namespace kw {
namespace {

constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

constexpr std::string_view marker_variables =
    "extra implementation_name implementation_version os_name platform_machine "
    "platform_python_implementation platform_release platform_system platform_version "
    "python_full_version python_implementation python_version sys_platform";

std::string_view take_name(std::string_view& text) {
  const std::string_view name = text.substr(0, text.find_first_not_of(name_letters));
  text = trim(text.substr(name.size()));
  return name;
}

// Evaluates a marker as it parses it. Nothing is returned for one that is malformed.
class MarkerReader {
 public:
  MarkerReader(std::string_view text, const MarkerValues& values) : rest_(text), values_(values) {}

  std::optional<bool> evaluate() {
    const bool value = any_of(0);
    if (malformed_ || !trim(rest_).empty()) return std::nullopt;
    return value;
  }

  bool has_unknown_variable() const { return has_unknown_variable_; }

 private:
  bool take(std::string_view token) {
    rest_ = trim(rest_);
    return consume(rest_, token);
  }

  bool any_of(int depth) {
    bool value = all_of(depth);
    while (!malformed_ && take("or")) value = all_of(depth) || value;
    return value;
  }

  bool all_of(int depth) {
    bool value = term(depth);
    while (!malformed_ && take("and")) value = term(depth) && value;
    return value;
  }

  bool term(int depth) {
    if (depth < 64 && take("(")) {
      const bool value = any_of(depth + 1);
      malformed_ |= !take(")");
      return value;
    }
    about_extra_ = false;
    const std::string left = operand();
    for (const char* op : {"===", "==", "!=", "~=", "<=", ">=", "<", ">"}) {
      if (take(op)) return compare(left, op, operand());
    }
    const bool negated = take("not");
    malformed_ |= !take("in");
    return contains(operand(), left) != negated;
  }

  std::string operand() {
    for (const char* quote : {"'", "\""}) {
      if (!take(quote)) continue;
      std::string text(rest_.substr(0, rest_.find(quote)));
      rest_.remove_prefix(text.size());
      malformed_ |= !consume(rest_, quote);
      return text;
    }
    const std::string name = replace_all(take_name(rest_), ".", "_");
    malformed_ |= name.empty();
    has_unknown_variable_ |= std::ranges::count(split_list(marker_variables), name) == 0;
    about_extra_ |= name == "extra";
    return values_.contains(name) ? values_.at(name) : "";
  }

  bool compare(const std::string& left, const std::string& op, const std::string& right) const {
    if (about_extra_) {
      return (canonical_package_name(left) == canonical_package_name(right)) == (op != "!=");
    }
    const auto version = Version::try_parse(left);
    const auto specifiers = Specifiers::try_parse(op + right);
    if (version && specifiers) return specifiers->contains(*version);
    if (left == right) return op != "!=" && op.ends_with('=');
    return op == "!=" || op.starts_with(left < right ? '<' : '>');
  }

  std::string_view rest_;
  const MarkerValues& values_;
  bool malformed_ = false;
  bool about_extra_ = false;
  bool has_unknown_variable_ = false;
};

}  // namespace

std::string canonical_package_name(std::string_view name) {
  return join(split_any(to_lower(name), "-_."), "-");
}

bool is_valid_package_name(std::string_view name) {
  return !name.empty() && name.find_first_not_of(name_letters) == name.npos &&
         !contains("._-", name.substr(0, 1)) && !contains("._-", name.substr(name.size() - 1));
}

bool is_strict_requirement(std::string_view text) {
  const auto requirement = Requirement::try_parse(text);
  text = trim(text);
  if (!requirement || !is_valid_package_name(take_name(text))) return false;
  if (consume(text, "[") && !trim(text).starts_with(']')) {
    for (const std::string& extra : split(text.substr(0, text.find(']')), ',')) {
      if (!is_valid_package_name(trim(extra))) return false;
    }
  }
  // Only == and != take a wildcard or a local version.
  for (const std::string& clause : split(requirement->specifiers.str(), ',')) {
    if (clause.find_first_of("*+") != clause.npos && !clause.starts_with("==") &&
        !clause.starts_with("!="))
      return false;
  }
  const MarkerValues no_values;
  MarkerReader marker(requirement->marker, no_values);
  return requirement->marker.empty() || (marker.evaluate() && !marker.has_unknown_variable());
}

std::optional<Requirement> Requirement::try_parse(std::string_view text) {
  text = trim(text);
  Requirement requirement;
  requirement.name = canonical_package_name(take_name(text));
  if (requirement.name.empty()) return std::nullopt;
  if (consume(text, "[")) {
    const std::size_t end = text.find(']');
    if (end == std::string_view::npos) return std::nullopt;
    for (const std::string& extra : split_list(text.substr(0, end))) {
      requirement.extras.push_back(canonical_package_name(extra));
    }
    text = trim(text.substr(end + 1));
  }

  // A URL may hold semicolons, so a space must come before its marker.
  const bool has_url = consume(text, "@");
  const std::size_t end = text.find(has_url ? " ;" : ";");
  if (end != std::string_view::npos) {
    requirement.marker = trim(text.substr(text.find(';', end) + 1));
    if (!MarkerReader(requirement.marker, {}).evaluate()) return std::nullopt;
  }
  text = trim(text.substr(0, end));
  if (has_url) {
    if (text.empty() || text.starts_with(';')) return std::nullopt;
    requirement.url = text;
    return requirement;
  }
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  const auto specifiers = Specifiers::try_parse(text);
  if (!specifiers) return std::nullopt;
  requirement.specifiers = *specifiers;
  return requirement;
}

bool Requirement::applies(const MarkerValues& values) const {
  return marker.empty() || MarkerReader(marker, values).evaluate().value_or(true);
}

std::string Requirement::str() const {
  std::string text = extras.empty() ? name : format("{}[{}]", name, join(extras, ","));
  text += url.empty() ? specifiers.str() : " @ " + url;
  return marker.empty() ? text : format("{} ; {}", text, marker);
}

}  // namespace kw
