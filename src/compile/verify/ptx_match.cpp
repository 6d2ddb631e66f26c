#include "compile/verify/ptx_match.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/sha256.h"
#include "base/text.h"
#include "compile/verify/module_id.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// The top-level statements: variables, declarations and whole functions.
std::vector<std::string> definitions_of(std::string_view ptx) {
  std::vector<std::string> definitions(1);
  std::ptrdiff_t depth = 0;
  for (const std::string& whole : split_lines(ptx)) {
    const std::string line(trim(std::string_view(whole).substr(0, whole.find("//"))));
    if (line.empty() || line.starts_with(".loc\t") || line.starts_with(".file")) continue;
    if (line.starts_with("$L__tmp") || line.starts_with("$L__func_")) continue;
    definitions.back() += line + "\n";
    depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
    const bool ends =
        line.ends_with(';') || line.ends_with('}') || line.starts_with(".address_size");
    if (depth == 0 && ends) definitions.emplace_back();
  }
  std::erase_if(definitions,
                [](const auto& text) { return text.empty() || text.starts_with(".section"); });
  return definitions;
}

template <typename Rename>
std::string with_names(std::string_view text, const Rename& rename) {
  const auto is_letter = [](char letter) { return is_name_letter(letter) || letter == '$'; };
  std::string result;
  while (!text.empty()) {
    const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_letter));
    result += name.empty() ? std::string(1, text.front()) : rename(std::string(name));
    text.remove_prefix(std::max<std::size_t>(name.size(), 1));
  }
  return result;
}

// No option renames the folders in cicc's __builtin_FILE(), which glibc's assert() uses from 2.38.
// `definition` is like `.global .b8 $constant[5] = {47, 97, 47, 98};`.
std::string with_stable_path(const std::string& definition, const PathView& view) {
  const std::size_t start = definition.find("] = {47, ");
  if (start == std::string::npos || !contains(definition, ".b8 ")) return definition;
  std::string path;
  for (const std::string& word : split_any(definition.substr(start), "]={}, ;\n")) {
    const auto byte = parse_number(word);
    if (!byte) return definition;
    path += static_cast<char>(*byte);
  }
  return definition.substr(0, definition.find('[')) + " " + view.stable(path);
}

// Constants without a name are called after their content, and labels by their order.
void add_definitions(std::string_view ptx, const PathView& view, std::multiset<std::string>& all) {
  const std::vector<std::string> definitions = definitions_of(ptx);
  std::map<std::string, std::string> constants;
  for (const std::string& definition : definitions) {
    std::map<std::string, std::size_t> labels;
    std::string defined;
    std::string text = with_names(definition, [&](const std::string& name) {
      if (starts_with_one_of(name, "$L__ __local_depot prototype_")) {
        return format("${}", labels.emplace(name, labels.size()).first->second);
      }
      if (!starts_with_one_of(name, "$str __unnamed_")) return name;
      if (constants.contains(name)) return constants[name];
      defined = name;
      return std::string("$constant");
    });
    if (!defined.empty()) {
      text = with_stable_path(text, view);
      constants[defined] = sha256(text).hex();
    }
    all.insert(format("{} for {}", text, definitions.front()));
  }
}

}  // namespace

std::string difference_of_ptx(const std::vector<std::string>& ours, std::string_view our_module_id,
                              const std::vector<std::string>& plain,
                              std::string_view plain_module_id, const PathView& view) {
  std::multiset<std::string> our_code;
  std::multiset<std::string> plain_code;
  for (const auto& ptx : ours)
    add_definitions(without_module_id(ptx, our_module_id), view, our_code);
  for (const auto& ptx : plain)
    add_definitions(without_module_id(ptx, plain_module_id), view, plain_code);
  std::vector<std::string> differing;
  std::ranges::set_symmetric_difference(our_code, plain_code, std::back_inserter(differing));
  if (differing.empty()) return "";
  const std::string& first = differing.front();
  return "in the device code, at " +
         first.substr(0, std::min<std::size_t>(first.find_first_of("=\n"), 200));
}

}  // namespace kw::cc
