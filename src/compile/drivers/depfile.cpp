#include "compile/drivers/depfile.h"

#include "base/error.h"
#include "base/text.h"

namespace kw::cc {

std::string escape_for_make(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    if (c == ' ' || c == '\t' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

std::vector<std::string> parse_depfile(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) throw Error("the compiler did not list what it read");
  std::vector<std::string> paths;
  bool in_path = false;
  for (std::size_t at = colon + 1; at < text.size(); ++at) {
    const char c = text[at];
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (c == ' ' || c == '\t' || c == '\n' || (c == '\\' && next == '\n')) {
      in_path = false;
      continue;
    }
    if (!in_path) paths.emplace_back();
    in_path = true;
    const bool escape = c == '\\' ? next == ' ' || next == '\t' || next == '#' || next == ':'
                                  : c == '$' && next == '$';
    paths.back() += escape ? text[++at] : c;
  }
  return paths;
}

std::string format_depfile(const DepfileRequest& request, const std::vector<std::string>& paths) {
  std::string text = join(request.targets, " ") + ":";
  std::string phony_rules;
  for (std::size_t at = 0; at < paths.size(); ++at) {
    const std::string path = escape_for_make(paths[at]);
    text.append(at == 0 ? " " : " \\\n ").append(path);
    if (request.phony_targets && at > 0) phony_rules.append(path).append(":\n");
  }
  return text + "\n" + phony_rules;
}

}  // namespace kw::cc
