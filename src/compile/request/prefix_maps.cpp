#include "compile/request/prefix_maps.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "compile/tokens.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// What an option renames, if it is a map for `kind`: "macro" or "debug".
std::optional<std::string_view> mapped_prefix(std::string_view option, std::string_view kind) {
  if (!consume(option, "-ffile-prefix-map=") &&
      !consume(option, format("-f{}-prefix-map=", kind))) {
    return std::nullopt;
  }
  return option.substr(0, option.rfind('='));
}

// Then what the project's map makes of a path still holds a part of this cell's own folder.
bool lies_above(std::string_view prefix, std::string_view folder) {
  return prefix.size() < folder.size() && folder.starts_with(prefix);
}

// -DSOURCE_PATH_SIZE=23, which a build system has measured.
bool gives_length_of_folder(std::string_view word, const PathView& view) {
  const std::size_t equals = word.find('=');
  const auto number = parse_number(word.substr(equals + 1));
  return number &&
         contains_one_of(to_lower(word.substr(0, equals)), "path dir root prefix src source") &&
         std::ranges::any_of(view.roots(), [&](const PathView::Root& root) {
           return *number == root.local.size() || *number == root.local.size() + 1;
         });
}

// `__FILE__ + N` and its kin, unless N is worked out from __FILE__ itself. `line` has no blanks.
bool counts_into_file_macro(const std::vector<std::string_view>& line) {
  const auto is_macro = [](std::string_view token) {
    return is_one_of(token, "__FILE__ __BASE_FILE__");
  };
  if (std::ranges::count_if(line, is_macro) != 1) return false;
  const auto at = std::ranges::find_if(line, is_macro) - line.begin();
  const auto token = [&](std::ptrdiff_t step) {
    return at + step >= 0 && at + step < std::ssize(line) ? line[at + step] : "";
  };
  if (token(1) == "[") return true;
  if (token(1) == ")" && token(2) == ".") return is_one_of(token(3), "substr erase remove_prefix");
  if (token(-1) == "(" && token(1) == ")" && token(2) == "+")
    return !is_name(token(-2)) || token(-3) == "define";
  // Beside a string, the sum is a concatenation.
  if (token(-1) == "+") return parse_number(token(-2)).has_value();
  return token(1) == "+" && !is_string(token(2)) && token(3) != "::";
}

std::string why_text_needs_real_paths(std::string_view text, const PathView& view) {
  if (!contains(text, "_FILE__") && !view.leaks_into(text)) return "";
  std::vector<std::string_view> line;
  while (true) {
    const std::string_view before = text;
    const std::string_view token = take_token(text);
    const std::string_view blanks = before.substr(0, before.size() - text.size() - token.size());
    const bool is_continued = !line.empty() && line.back() == "\\";
    if (is_continued) line.pop_back();
    if (token.empty() || (contains(blanks, "\n") && !is_continued)) {
      if (counts_into_file_macro(line)) return "counts characters of __FILE__";
      line.clear();
    }
    if (token.empty()) return "";
    const bool names_file = !line.empty() && line.front() == "#" && line.size() > 1 &&
                            (line[1] == "include" || line[1] == "line" || parse_number(line[1]));
    if (is_string(token) && !names_file && view.leaks_into(token))
      return "names a folder of the cell";
    line.push_back(token);
  }
}

}  // namespace

void add_prefix_maps(const PathView& view, const Dialect* dialect, std::vector<std::string>& argv) {
  // gcc takes the last map that fits, and clang the last or the longest. So inner folders come
  // later, and the project's maps after those of the folders that they lie in.
  std::vector<PathView::Root> roots = view.roots();
  std::ranges::sort(roots, {}, &PathView::Root::local);
  std::vector<std::string> before;
  std::vector<std::string> after;
  for (const PathView::Root& root : roots) {
    if (dialect != nullptr && !dialect->is_gcc && contains(root.local, "=")) {
      throw Error("clang cannot rename a folder that has = in its name");
    }
    for (const std::string_view kind : {"macro", "debug"}) {
      bool is_mapped = false;
      bool is_inner = false;
      for (const std::string& word : argv) {
        const auto prefix = mapped_prefix(word, kind);
        is_mapped |= prefix == root.local;
        is_inner |= prefix && lies_above(*prefix, root.local);
      }
      if (is_mapped) continue;
      // Among gcc's maps for macros, those of -ffile-prefix-map count as the later ones.
      const bool for_both = kind == "macro" && is_inner;
      (is_inner ? after : before)
          .push_back(
              format("-f{}-prefix-map={}={}", for_both ? "file" : kind, root.local, root.stable));
    }
  }
  argv.insert(argv.begin() + 1, before.begin(), before.end());
  argv.insert(argv.end(), after.begin(), after.end());
  if (view.renames() && dialect != nullptr)
    std::ranges::move(split_any(dialect->renaming, " "), std::back_inserter(argv));
}

std::string why_real_paths(const Request& request, const Footprint& footprint) {
  const PathView& view = request.view;
  if (!view.renames()) return "";
  if (request.settings.keep_paths) return format("{} is set", keep_paths_variable);
  for (const Word& word : request.invocation.words) {
    if (!word.has_path() && view.leaks_into(word.text))
      return "an option names a folder of the cell";
    if (gives_length_of_folder(word.text, view)) {
      return format("{} may be the length of a folder's path",
                    word.text.substr(0, word.text.find('=')));
    }
  }
  for (const std::string& path : footprint.read) {
    const PathView::Root* root = view.root_of(path);
    for (const Word& word : footprint.host.words) {
      const auto prefix = root == nullptr ? std::nullopt : mapped_prefix(word.text, "macro");
      if (prefix && lies_above(*prefix, root->local)) {
        return format("its own prefix map keeps a part of the path of {}",
                      fs::path(path).filename());
      }
    }
    if (!is_projects(view.stable(path))) continue;
    const std::string why = why_text_needs_real_paths(try_read_file(path).value_or(""), view);
    if (!why.empty()) return format("{} {}", fs::path(path).filename(), why);
  }
  return "";
}

}  // namespace kw::cc
