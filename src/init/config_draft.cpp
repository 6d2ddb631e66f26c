#include "init/config_draft.h"

#include <algorithm>

#include "base/text.h"

namespace kw {
namespace {

std::string comment_lines(std::string_view text) {
  std::string lines;
  for (const std::string& line : split_any(text, "\r\n")) lines += format("# {}\n", line);
  return lines;
}

}  // namespace

bool ConfigDraft::has(std::string_view key) const {
  return std::ranges::count(settings, key, &DraftSetting::key) != 0;
}

std::string ConfigDraft::text(std::string_view heading) const {
  std::string file = comment_lines(heading);
  for (const DraftSetting& setting : settings) {
    file += format("\n{}{}{} = {}\n", comment_lines(setting.comment),
                   setting.is_suggestion ? "# " : "", setting.key, setting.value);
  }
  if (!notes.empty()) file += "\n";
  for (const std::string& note : notes) file += comment_lines("Note: " + note);
  return file;
}

}  // namespace kw
