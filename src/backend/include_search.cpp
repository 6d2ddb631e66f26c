#include "backend/include_search.h"

#include <utility>

#include "backend/project_files.h"
#include "base/text.h"

namespace kw {

IncludeSearch::IncludeSearch(fs::path project, std::vector<fs::path> folders)
    : project_(std::move(project)), folders_(std::move(folders)) {
  for (std::size_t at = 0; at < folders_.size(); ++at) {
    for (const fs::path& entry : list_folder(project_ / folders_[at]))
      folders_by_entry_.emplace(entry.filename(), at);
    folders_by_entry_.emplace("..", at);
  }
}

const IncludeSearch::Mentions& IncludeSearch::mentions_in(const fs::path& file) {
  const auto [known, is_new] = mentions_.try_emplace(file);
  Mentions& mentions = known->second;
  if (!is_new) return mentions;
  std::string text = replace_all(replace_all(read_file(project_ / file), "\r\n", "\n"), "\\\n", "");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (const std::string& line : split_lines(text)) {
    std::string_view rest = trim(line);
    if (!consume(rest, "#")) continue;
    rest = trim(rest);
    const bool searches_on = consume(rest, "include_next");
    const bool includes = searches_on || consume(rest, "include");
    rest = trim(rest);
    if (includes && !rest.starts_with('"') && !rest.starts_with('<'))
      mentions.has_computed_name = true;
    // Other directives name headers too: in __has_include, or in a macro for a library to include.
    for (std::size_t open = 0; (open = rest.find_first_of("\"<")) != std::string_view::npos;) {
      const bool is_quoted = rest[open] == '"';
      rest.remove_prefix(open + 1);
      const std::string_view name = rest.substr(0, rest.find_first_of("\"<>"));
      if (!name.empty() && !name.starts_with('/'))
        mentions.names.push_back(
            {std::string(name), includes, is_quoted && includes && !searches_on});
      rest.remove_prefix(name.size());
      if (is_quoted) consume(rest, "\"");
    }
  }
  return mentions;
}

const std::vector<std::size_t>& IncludeSearch::folders_with(const std::string& name) {
  const auto [known, is_new] = folders_by_name_.try_emplace(name);
  if (!is_new) return known->second;
  const std::string normal = tidy_path(name);
  for (auto [each, last] = folders_by_entry_.equal_range(normal.substr(0, normal.find('/')));
       each != last; ++each) {
    if (is_file(project_ / folders_[each->second] / name)) known->second.push_back(each->second);
  }
  return known->second;
}

std::optional<fs::path> IncludeSearch::beside(const fs::path& file, const std::string& name) const {
  const fs::path path = file.parent_path() / name;
  return is_file(project_ / path) ? std::optional(tidy_path(path)) : std::nullopt;
}

void IncludeSearch::add_included(std::set<fs::path>& files) {
  std::vector<fs::path> waiting(files.begin(), files.end());
  const auto reach = [&](const fs::path& path) {
    if (files.insert(path).second) waiting.push_back(path);
  };
  std::set<std::string> searched;
  while (!waiting.empty()) {
    const fs::path file = waiting.back();
    waiting.pop_back();
    for (const Mention& mention : mentions_in(file).names) {
      if (!mention.is_included) continue;
      if (const auto near = beside(file, mention.name)) reach(*near);
      if (!searched.insert(mention.name).second) continue;
      for (const std::size_t at : folders_with(mention.name))
        reach(tidy_path(folders_[at] / mention.name));
    }
  }
}

std::vector<fs::path> IncludeSearch::folders_for(const fs::path& source,
                                                 const std::vector<std::string>& names) {
  std::set<std::size_t> needed;
  std::set<std::string> seen = {source};
  std::vector<fs::path> waiting = {source};
  const auto reach = [&](const fs::path& path) {
    if (seen.insert(path).second) waiting.push_back(path);
  };
  const auto search = [&](const std::string& name) {
    for (const std::size_t at : folders_with(name)) {
      needed.insert(at);
      reach(tidy_path(folders_[at] / name));
    }
  };
  for (const std::string& name : names) search(name);
  while (!waiting.empty()) {
    const fs::path file = waiting.back();
    waiting.pop_back();
    const Mentions& mentions = mentions_in(file);
    if (mentions.has_computed_name) return folders_;
    for (const Mention& mention : mentions.names) {
      if (const auto near = mention.is_quoted ? beside(file, mention.name) : std::nullopt) {
        reach(*near);
      } else {
        search(mention.name);
      }
    }
  }
  return collect(needed, [&](const std::size_t at) { return folders_[at]; });
}

}  // namespace kw
