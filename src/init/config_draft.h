// A config file in the making: settings with the comments that explain them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kw {

struct DraftSetting {
  std::string key;
  // As TOML.
  std::string value;
  std::string comment;
  // Only a suggestion, which is written as a comment.
  bool is_suggestion = false;
};

struct ConfigDraft {
  std::vector<DraftSetting> settings;
  // What the user should look at. They end the file, as comments.
  std::vector<std::string> notes;

  bool has(std::string_view key) const;
  std::string text(std::string_view heading) const;
};

}  // namespace kw
