#include "compile/sharing/torch_neutral.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "compile/drivers/line_markers.h"
#include "compile/request/request_key.h"
#include "compile/tokens.h"
#include "compile/words.h"

namespace kw::cc {

bool is_torchs(std::string_view path) {
  return consume(path, stable_site_packages) && path.starts_with("/torch/");
}

Request without_idle_options(Request request, const std::vector<std::string>& read) {
  std::string project;
  for (const std::string& path : read) {
    if (is_projects(request.view.stable(path))) project += try_read_file(path).value_or("");
  }
  std::vector<Word> kept;
  for (const Word& word : request.invocation.words) {
    std::string_view text = word.text;
    if ((consume(text, "-D") || consume(text, "-U")) && !text.empty() &&
        !contains(project, text.substr(0, text.find_first_of("=("))))
      continue;
    if (word.has_path() &&
        starts_with_folder(request.view.stable(word.path()), stable_site_packages)) {
      const bool is_separate = word.path_at == 0 && !kept.empty();
      if (is_one_of(is_separate ? kept.back().text : word.text.substr(0, word.path_at),
                    "-I -I= -isystem -isystem=")) {
        if (is_separate) kept.pop_back();
        continue;
      }
    }
    kept.push_back(word);
  }
  request.invocation.words = std::move(kept);
  return request;
}

std::string hints_of_torch(std::string_view text) {
  std::set<std::string> lines;
  bool is_in_torch = false;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (const auto marker = parse_marker(line)) {
      is_in_torch = is_torchs(marker->path);
    } else if (is_in_torch && contains_one_of(line, "__attribute__ [[")) {
      const std::string dense = replace_all(line, " ", "");
      if (contains_one_of(
              dense, "nonnull (assume _assume_aligned__ :assume [assume alloc_align inline_hint"))
        lines.insert(dense);
    }
  }
  return join(lines, "\n");
}

std::string neutral_seed(const Request& request, const std::vector<std::string>& read) {
  Request neutral = without_idle_options(request, read);
  std::erase_if(neutral.invocation.words, [](const Word& word) {
    return starts_with_one_of(word.text, "-std --std c++1 c++2");
  });
  return unit_seed(neutral);
}

}  // namespace kw::cc
