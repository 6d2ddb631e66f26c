#include "matrix/run/container/container_config.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/toml_text.h"

namespace kw {
namespace {

std::string to_toml(const Value& value) {
  if (value.kind == Value::Kind::text) return toml_string(value.text);
  if (value.kind != Value::Kind::list && value.kind != Value::Kind::table) return value.text;
  const bool is_table = value.kind == Value::Kind::table;
  std::vector<std::string> items;
  for (const Value& item : value.items) {
    // A flag can name a variable twice, and then the last counts.
    const std::string key = is_table ? toml_string(item.key) + " = " : "";
    if (is_table) std::erase_if(items, [&](auto& earlier) { return earlier.starts_with(key); });
    items.push_back(key + to_toml(item));
  }
  return is_table ? "{" + join(items, ", ") + "}" : "[" + join(items, ", ") + "]";
}

// With those of the cells that its wheel also serves, which it is tested in.
std::map<std::string, std::string> axes_of(const Cell& cell) {
  std::vector<Cell> cells = cell.also_serves;
  cells.insert(cells.begin(), cell);
  std::string pythons;
  std::string torches;
  for (const Cell& each : cells) {
    pythons += format("{} ", each.python);
    if (each.torch) torches += format("{} ", *each.torch);
  }
  return {{"python", toml_string(pythons)},
          {"torch", toml_string(torches)},
          {"toolkit", toml_string(cell.toolkit.str())},
          {"cpu-arch", toml_string(cpu_arch_name(cell.cpu))}};
}

}  // namespace

std::string container_config(const Cell& cell, const std::vector<Value>& values) {
  std::map<std::string, std::string> top = axes_of(cell);
  std::string overrides;
  // One each, as a key may come several times, and a table then adds to the one before.
  const auto add_override = [&](const std::string& key, const std::string& toml) {
    overrides += format("\n[[overrides]]\nselect = \"*\"\n{} = {}\n", key, toml);
  };
  for (const Value& value : values) {
    const Key::Scope scope = find_key(value.key)->scope;
    if (scope == Key::Scope::run) top[value.key] = to_toml(value);
    if (scope == Key::Scope::cell && value.key != "container")
      add_override(value.key, to_toml(value));
  }
  add_override("container", toml_string("none"));
  top.erase("reset-builder");
  top.erase("executor");

  std::string text;
  for (const auto& [key, toml] : top) text += format("{} = {}\n", key, toml);
  return text + overrides;
}

}  // namespace kw
