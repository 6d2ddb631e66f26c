#include "compile/sharing/ptx_lines.h"

#include <map>
#include <unordered_map>

#include "base/text.h"
#include "compile/request/path_view.h"
#include "compile/sharing/torch_neutral.h"
#include "compile/tokens.h"

namespace kw::cc {

namespace {

class LineTable {
 public:
  LineTable(std::string_view ptx, std::string_view toolkit) {
    while (!ptx.empty()) {
      std::string_view line = trim(take_line(ptx));
      if (!consume(line, ".file") || !contains(line, "\"")) continue;
      const std::string_view rest = line.substr(line.find('"'));
      const std::string_view path = rest.substr(1, rest.rfind('"') - 1);
      const bool stays = is_projects(path) || starts_with_folder(path, toolkit) ||
                         (path.starts_with("/kernelwheel/") && !is_torchs(path));
      files_[std::string(trim(line.substr(0, line.find('"'))))] =
          stays ? std::string(rest) : library_;
    }
  }

  bool has_libraries() const {
    return std::ranges::any_of(files_, [&](const auto& file) { return file.second == library_; });
  }

  // Of "FILE LINE COLUMN".
  const std::string& place(std::string_view old) {
    const auto [known, is_new] = places_.try_emplace(old);
    if (!is_new) return known->second;
    const std::vector<std::string> words = split_any(old, " \t");
    if (words.size() != 3 || !files_.contains(words[0]))
      throw Error("cicc's line numbers are not understood");
    const std::string& file = files_.at(words[0]);
    const auto [number, is_first] = numbers_.try_emplace(file, numbers_.size() + 1);
    if (is_first) directives_ += format("\t.file\t{} {}\n", number->second, file);
    return known->second = file == library_
                               ? format("{} {} 0", number->second, ++library_lines_)
                               : format("{} {} {}", number->second, words[1], words[2]);
  }

  const std::string& directives() const { return directives_; }

 private:
  const std::string library_ = format("\"{}\"", stable_library);
  // By cicc's number, with their quotes.
  std::map<std::string, std::string> files_;
  std::map<std::string, std::size_t> numbers_;
  std::unordered_map<std::string_view, std::string> places_;
  std::size_t library_lines_ = 0;
  std::string directives_;
};

}  // namespace

std::string with_neutral_lines(std::string_view ptx, std::string_view toolkit) {
  LineTable lines(ptx, toolkit);
  if (!lines.has_libraries()) return std::string(ptx);
  constexpr std::string_view inlined = "inlined_at ";
  std::string result;
  result.reserve(ptx.size());
  std::size_t directives_at = std::string::npos;
  while (!ptx.empty()) {
    const std::string_view whole = take_line(ptx);
    std::string_view line = whole;
    if (line.starts_with("\t.file\t")) {
      directives_at = std::min(directives_at, result.size());
    } else if (consume(line, "\t.loc\t")) {
      const std::size_t end = std::min(line.find(','), line.size());
      result.append("\t.loc\t").append(lines.place(line.substr(0, end)));
      line.remove_prefix(end);
      const std::size_t at = line.find(inlined);
      result += line.substr(0, at);
      if (at != std::string_view::npos)
        result.append(inlined).append(lines.place(line.substr(at + inlined.size())));
      result += '\n';
    } else {
      result.append(whole).push_back('\n');
    }
  }
  return result.insert(std::min(directives_at, result.size()), lines.directives());
}

}  // namespace kw::cc
