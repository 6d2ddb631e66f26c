// Settings in layers: the config file, its overrides, variables, then flags.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/config/settings.h"

namespace kw {

struct ConfigSources {
  // The folder whose pyproject.toml or kernelwheel.toml is read. May be empty.
  fs::path project;
  // What relative folders in the file start from; the file's own folder by default.
  fs::path relative_to;
  // A file to read instead of the project's.
  fs::path file;
  Host host;
  // Each with its key set, and its flag as the origin.
  std::vector<Value> flags;
};

class Config {
 public:
  struct Entry {
    Value value;
    // See cell_selector.h; all cells if there are none.
    std::vector<std::string> select;

    bool reaches(const std::string& cell) const;
  };

  // Validates every value, also those that a later layer replaces.
  static Config load(const ConfigSources& sources);
  // From another config's entries. It reads no file and no variable.
  static Config of(const std::vector<Entry>& entries, const Host& host);

  // In the order that they apply. Folders are absolute.
  const std::vector<Entry>& entries() const { return entries_; }
  // Without overrides. Folders are absolute.
  const Settings& settings() const { return settings_; }
  Settings settings_for(const std::string& cell) const;
  // The values of cell scope that a cell gets, in order, as text that changes when they do.
  std::string describe(const std::string& cell) const;
  // Every value that a cell gets, in order.
  std::vector<Value> values_for(const std::string& cell) const;
  // Whether a flag set the key.
  bool has_flag(const std::string& key) const;
  // Each word of each override's `select`.
  const std::vector<Value>& selectors() const { return selectors_; }
  // A sentence for each file, table or variable that looks like config, and is none.
  const std::vector<std::string>& near_misses() const { return near_misses_; }

 private:
  void add(Value value, const fs::path& relative_to, const std::vector<std::string>& select = {});
  void add_file(const Value& table, const fs::path& relative_to);
  void add_override(const Value& table);
  void add_variables(const Variables& variables);
  void note_unread_variables(const Variables& variables);

  std::vector<Entry> entries_;
  std::vector<Value> selectors_;
  std::vector<std::string> near_misses_;
  Settings settings_;
};

}  // namespace kw
