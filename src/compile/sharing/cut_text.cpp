#include "compile/sharing/cut_text.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "compile/sharing/device_cut.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

constexpr std::string_view bundle_line = "// __CLANG_OFFLOAD_BUNDLE__";

// The passes of a HIP unit, and the lines between them.
std::vector<std::string_view> split_bundle(std::string_view text) {
  std::vector<std::string_view> parts;
  if (!trim(text).starts_with(bundle_line)) return {text};
  while (!text.empty()) {
    const std::size_t size =
        text.starts_with(bundle_line) ? text.find('\n') : text.find(format("\n{}", bundle_line));
    parts.push_back(text.substr(0, size == std::string_view::npos ? size : size + 1));
    text.remove_prefix(parts.back().size());
  }
  return parts;
}

bool is_pass(std::string_view part) {
  return !trim(part).empty() && !part.starts_with(bundle_line);
}

// Others may define macros, or have macros in them that only a compile in one go would expand.
bool survives_preprocessing(std::string_view line) {
  const std::vector<std::string> words = split_any(line, "# \t(),");
  if (words.size() < 2 || words[0] != "pragma") return true;
  if (words[1] == "pack") {
    return std::all_of(words.begin() + 2, words.end(), [](const std::string& word) {
      return is_one_of(word, "push pop") || parse_number(word);
    });
  }
  const bool has_maker = words.size() > 2 && is_one_of(words[1], "GCC clang");
  return starts_with_one_of(
      words[has_maker ? 2 : 1],
      "diag nv_ hd_ warning message region endregion visibility system_header "
      "omp unroll nounroll ivdep loop push_options pop_options mark");
}

// What would mean something else in text that is preprocessed already.
std::string obstacle_to_second_step(const UnitText& unit) {
  const Tokens tokens = unit.tokens();
  bool has_locations = false;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view token = tokens[at];
    has_locations |= token == "__builtin_source_location";
    const bool is_member_call = at >= 2 && token == "(" && is_one_of(tokens[at - 2], ". ->");
    const bool asks_column = token == "__builtin_COLUMN" ||
                             (has_locations && is_member_call && tokens[at - 1] == "column");
    if (!asks_column && (!token.starts_with('#') || survives_preprocessing(token))) continue;
    const TextLine& line = unit.line_of(token);
    if (!line.system_flags.empty() && !asks_column) continue;
    return format("`{}` ({}:{}) needs a compile in one step", token == "(" ? "column()" : token,
                  fs::path(line.path).filename(), line.number);
  }
  return "";
}

CutText cut_pass(std::string_view text, const CutRequest& request) {
  const UnitText unit(text);
  Origins origins = find_origins(unit);
  if (request.front_end != CutRequest::FrontEnd::stays)
    cut_front_end_too(unit, request.front_end == CutRequest::FrontEnd::goes_alone, origins);
  Cut cut(unit, origins, request.is_c);
  CutText result;
  const auto use = std::ranges::find_if(cut.uses(), &PythonUse::is_certain);
  if (request.only_device_code) {
    result.obstacle = cut_host_code(cut);
  } else if (use != cut.uses().end()) {
    result.obstacle = cut.describe(*use);
  } else if (request.adds_a_step) {
    result.obstacle = obstacle_to_second_step(unit);
  }
  if (result.obstacle.empty()) result.obstacle = cut.obstacle();
  if (!result.obstacle.empty()) return result;
  result.text = cut.text();
  if (origins.are_entangled) result.headers_to_lead = origins.standard_headers;
  return result;
}

// Those of system headers as a set, and the others in their order.
std::pair<std::set<std::string>, std::vector<std::string>> declarations_in(std::string_view text) {
  std::pair<std::set<std::string>, std::vector<std::string>> found;
  for (const std::string_view part : split_bundle(text)) {
    if (!is_pass(part)) continue;
    const UnitText unit(part);
    for (const Declaration& declaration : declarations_of(unit)) {
      std::string words;
      for (const std::string_view token : declaration.tokens) words.append(token).push_back(' ');
      const TextLine& line = unit.line_of(declaration.tokens.front());
      if (unit.inclusions()[line.inclusion].is_system) {
        // The C library spells some types in two ways, and repeats or inlines some functions, by
        // which of its headers comes first.
        if (declaration.form == Declaration::Form::plain) {
          const Meaning meaning = meaning_of(declaration);
          const bool is_function = !meaning.names.empty() && !meaning.is_template &&
                                   meaning.names.back().kind == DeclaredName::Kind::function;
          if (is_function || (declaration.tokens[0] == "typedef" && !meaning.names.empty())) {
            words = meaning.names.back().name;
          }
        }
        found.first.insert(std::move(words));
      } else {
        found.second.push_back(std::move(words));
      }
    }
  }
  return found;
}

}  // namespace

CutText cut_text(std::string_view preprocessed, const CutRequest& request) {
  CutText whole;
  try {
    for (const std::string_view part : split_bundle(preprocessed)) {
      CutText pass = is_pass(part) ? cut_pass(part, request) : CutText{.text = std::string(part)};
      if (!pass.obstacle.empty()) return pass;
      whole.text += pass.text;
      if (whole.headers_to_lead.empty()) whole.headers_to_lead = std::move(pass.headers_to_lead);
    }
  } catch (const Error& error) {
    return {.obstacle = error.what()};
  }
  return whole;
}

bool differ_only_in_order(std::string_view one, std::string_view other) {
  return declarations_in(one) == declarations_in(other);
}

}  // namespace kw::cc
