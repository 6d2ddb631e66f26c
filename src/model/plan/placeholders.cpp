#include "model/plan/placeholders.h"

#include "base/text.h"

namespace kw {

Placeholders placeholders_of(const Cell& cell) {
  return {{"cell", cell.name()},
          {"python", cell.python.str()},
          {"python-tag", cell.python.tag()},
          {"torch", cell.torch ? cell.torch->str() : ""},
          {"toolkit", cell.toolkit.label()},
          {"toolkit-version", !cell.toolkit.vendor.is_gpu() ? "" : cell.toolkit.version()},
          {"cpu-arch", cpu_arch_name(cell.cpu)}};
}

std::string fill_in(std::string_view text, const Placeholders& values) {
  std::string filled;
  for (std::size_t at = text.find('{'); at != std::string_view::npos; at = text.find('{')) {
    const std::size_t end = text.find('}', at);
    if (end == std::string_view::npos) break;
    const auto value = values.find(canonical_key(text.substr(at + 1, end - at - 1)));
    const bool is_ours = value != values.end() && !text.substr(0, at).ends_with('$') &&
                         value->first.size() == end - at - 1;
    filled += text.substr(0, at);
    filled += is_ours ? value->second : "{";
    text.remove_prefix(is_ours ? end + 1 : at + 1);
  }
  return filled.append(text);
}

std::string fill_in_command(std::string_view command, Placeholders values) {
  for (auto& [name, value] : values) value = shell_quote(value);
  return fill_in(command, values);
}

void require_known_placeholders(std::string_view text) {
  const Placeholders known = placeholders_of({});
  if (fill_in(text, known).find_first_of("{}") == std::string::npos) return;
  std::vector<std::string> names;
  for (const auto& [name, value] : known) names.push_back("{" + name + "}");
  throw Error(format("\"{}\" has an unknown placeholder", text), {},
              format("there are {}", join(names, ", ")));
}

}  // namespace kw
