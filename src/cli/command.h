// A command as data: its options, and the function that runs it. parser.cpp reads these.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kw {

struct Option {
  // "--out", "-w,--wheel-dir", or a bare word for a positional argument. The last is its key.
  std::string names;
  // What it takes, such as "DIR"; empty for a switch.
  std::string value;
  std::string help;
  bool repeats = false;
  bool required = false;
};

// What the user typed, by option key: "--out", "wheel".
class Arguments {
 public:
  void add(const std::string& key, std::vector<std::string> values) {
    values_[key] = std::move(values);
  }
  bool has(const std::string& key) const { return values_.contains(key); }
  std::vector<std::string> all(const std::string& key) const {
    return has(key) ? values_.at(key) : std::vector<std::string>();
  }
  // The last value given.
  std::optional<std::string> get(const std::string& key) const {
    if (!has(key) || values_.at(key).empty()) return std::nullopt;
    return values_.at(key).back();
  }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

struct Command {
  std::string name;
  std::string help;
  std::vector<Option> options;
  // Returns the exit code. Empty for a command that only groups subcommands.
  std::function<int(const Arguments&)> run;
  std::vector<Command> subcommands;
  // Its one option takes all the words, unparsed, unless the first of them is an option.
  bool verbatim = false;
  // Left out of the help.
  bool hidden = false;
};

}  // namespace kw
