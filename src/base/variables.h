// Environment variables: this process's own, and the set that a child is given.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace kw {

// A variable of this process. An empty one counts as unset. Only `base` and `cli` read them.
std::optional<std::string> own_variable(const char* name);

class Variables {
 public:
  // All of this process's variables.
  static Variables inherited();

  // An empty variable counts as unset.
  std::optional<std::string> get(const std::string& name) const;
  void set(const std::string& name, std::string value) { values_[name] = std::move(value); }
  void unset(const std::string& name) { values_.erase(name); }
  // Puts `entry` first in a colon-separated list such as PATH.
  void prepend(const std::string& name, const std::string& entry);

  // SOURCE_DATE_EPOCH. Throws if it is not a number.
  std::optional<std::uint64_t> source_date() const;

  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace kw
