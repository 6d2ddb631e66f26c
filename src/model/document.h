// TOML as a tree of plain values that remember where they were written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/file.h"

namespace kw {

struct Value {
  enum class Kind { text, number, boolean, list, table };

  Kind kind = Kind::text;
  // A scalar as it was typed, so that the number 3.10 is not 3.1.
  std::string text;
  // Of a list or a table, in the file's order.
  std::vector<Value> items;
  // Its name, in a table.
  std::string key;
  // For messages: "pyproject.toml:12", a flag or a variable.
  std::string origin;

  // In a table; nullptr if it is not there.
  const Value* find(std::string_view name) const;
  // These throw a usage error that names the origin, when the value is not what they expect.
  const Value& at(std::string_view name) const;
  const std::string& string() const;
  bool boolean() const;
  unsigned number() const;
  const std::vector<Value>& table() const;
  // A list's scalars, or one scalar as a list of one.
  std::vector<std::string> strings() const;
  // The same, with each also split at commas, semicolons and spaces.
  std::vector<std::string> words() const;

  // A usage error that begins with this value's origin.
  Error error(const std::string& message, std::string cause = {}, std::string hint = {}) const;
  // The error for a key that is none of `known`, with the nearest spelling.
  Error unknown_key(const std::vector<std::string>& known) const;
};

// Keys are matched in any letter case, and with `_` for `-`.
std::string canonical_key(std::string_view key);

// `name` is the file's name, for messages.
Value parse_toml(std::string_view text, const std::string& name);
// Refuses a file over the limit without reading it.
Value read_toml(const fs::path& file, const std::string& name);
// A table built into the binary, such as "data/torch.toml".
Value embedded_table(const std::string& name);

}  // namespace kw
