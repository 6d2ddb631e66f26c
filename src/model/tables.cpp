#include "model/tables.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/user_tables.h"
#include "model/config/table_items.h"
#include "model/gpu/gpu_catalog.h"
#include "model/gpu/provider.h"
#include "model/gpu/toolkit_table.h"
#include "model/gpu/torch_table.h"

namespace kw {

namespace {

// What a row of each kind may hold. Nothing for a key that has no rows.
const std::map<std::string, std::string>& user_table_keys() {
  static const std::map<std::string, std::string> keys = {
      {"toolkit", "names archs default gcc clang"},
      {"release", "versions python toolkits aarch64 pypi gcc"},
      {"provider", "name kind libraries folders packages torch cuda beside fabric matches-kernel"},
      {"gpu", "arch names driver jetson shared-from features generic"},
      {"cuda", "release ptx driver"},
      {"index", ""},
      {"test-index", ""},
      {"nightly-index", ""},
      {"forget", ""}};
  return keys;
}

Value with_known_keys(Value table, const std::vector<std::string>& known) {
  table.items = canonical_items(table);
  for (const Value& item : table.items) {
    if (std::ranges::count(known, item.key) == 0) throw item.unknown_key(known);
  }
  return table;
}

Value read_user_tables(const fs::path& file) {
  if (file.empty()) return {.kind = Value::Kind::table};
  if (!is_file(file)) {
    throw Error::usage(format("{} is {}, which is no file", tables_variable, file), {},
                       "name a TOML file, or unset it");
  }
  Value tables = with_known_keys(read_toml(file, file),
                                 collect(user_table_keys(), [](auto& key) { return key.first; }));
  for (Value& rows : tables.items) {
    const std::vector<std::string> keys = split_list(user_table_keys().at(rows.key));
    if (keys.empty()) continue;
    if (rows.kind != Value::Kind::list) rows = {Value::Kind::list, "", {rows}, rows.key};
    for (Value& row : rows.items) row = with_known_keys(row, keys);
  }
  return tables;
}

const Value& user_tables() {
  static const Value tables = read_user_tables(user_tables_file());
  return tables;
}

}  // namespace

std::vector<Value> table_rows(const Value& table, const std::string& key) {
  const Value* users = user_tables().find(key);
  std::vector<Value> rows = users != nullptr ? users->items : std::vector<Value>();
  std::ranges::copy(table.at(key).items, std::back_inserter(rows));
  return rows;
}

const Value& table_value(const Value& table, const std::string& key) {
  const Value* users = user_tables().find(key);
  return users != nullptr ? *users : table.at(key);
}

bool is_forgotten(const std::string& name) {
  const Value* globs = user_tables().find("forget");
  return globs != nullptr && matches_any(collect(globs->words(), to_lower), name);
}

void require_sound_user_tables() {
  if (user_tables().items.empty()) return;
  try {
    gpu_catalog();
    newest_known_driver();
    providers_of("");
    if (known_toolkits().empty() || torch_releases().empty())
      throw Error("`forget` leaves no row", {}, "name versions, such as torch-2.16.0");
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::of_value) throw;
    throw Error::usage(format("{}: {}", user_tables_file(), error.what()), error.cause(),
                       error.hint());
  }
}

}  // namespace kw
