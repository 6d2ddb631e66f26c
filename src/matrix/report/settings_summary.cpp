#include "matrix/report/settings_summary.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "matrix/cell/cell_variables.h"
#include "toolchain/python/pip_settings.h"

namespace kw {
namespace {

struct SettingRow {
  std::string name;
  std::string value;
  std::string origin;
  // How many of the plan's cells get it.
  std::size_t cells = 0;
};

std::string text_of(const Value& value) {
  std::vector<std::string> parts;
  parts.reserve(value.items.size());
  for (const Value& item : value.items) {
    parts.push_back(value.kind == Value::Kind::table
                        ? format("{}={}", item.key, shown_value(item.key, text_of(item)))
                        : text_of(item));
  }
  return parts.empty() ? value.text : join(parts, " ");
}

// Tables are merged by name, so each of their items is a row.
void add_rows(const Value& value, const std::string& name, const std::string& origin,
              std::vector<SettingRow>& rows) {
  if (value.kind == Value::Kind::table) {
    for (const Value& item : value.items) add_rows(item, name + "." + item.key, origin, rows);
    return;
  }
  std::erase_if(rows, [&](const SettingRow& row) { return row.name == name; });
  // A key's own name says nothing about secrets; the names that users choose do.
  rows.push_back({name, shown_value(contains(name, ".") ? name : "", text_of(value)), origin});
}

std::vector<SettingRow> rows_of_cells(const Config& config, const std::vector<Cell>& cells) {
  std::vector<SettingRow> rows;
  for (const Cell& cell : cells) {
    std::vector<SettingRow> own;
    for (const Value& value : config.values_for(cell.name()))
      add_rows(value, value.key, value.origin, own);
    for (const SettingRow& row : own) {
      auto same = std::ranges::find_if(rows, [&](const SettingRow& other) {
        return other.name == row.name && other.origin == row.origin;
      });
      if (same == rows.end()) same = rows.insert(same, row);
      ++same->cells;
    }
  }
  for (SettingRow& row : rows) {
    if (row.cells < cells.size()) row.origin += format(", {} of {} cells", row.cells, cells.size());
  }
  return rows;
}

void add_the_rest(const Settings& settings, std::vector<SettingRow>& rows) {
  const auto add = [&](const std::string& name, const std::string& value, const char* origin) {
    const auto is_same = [&](const SettingRow& row) {
      return row.name == name || row.name == "environment." + name;
    };
    if (std::ranges::none_of(rows, is_same)) rows.push_back({name, shown_value("", value), origin});
  };
  const fs::path cache = settings.cache_folder();
  add("jobs", std::to_string(cpu_count()), "default");
  add("out", settings.out, "default");
  add("cache-dir", cache, "default");
  if (settings.cache) add("cache-size", format_size(settings.cache_size), "default");
  add("work-dir", cache / "work", "default");

  Variables variables = configured_host(settings);
  adopt_pip_settings(variables);
  for (const char* name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}) {
    if (const auto index = variables.get(name)) add("pip-index", *index, "uv's or pip's setting");
  }
  for (const char* name : {"CUDA_HOME", "CC", "CXX", "CMAKE_ARGS", "NVCC_THREADS"}) {
    if (const auto value = settings.host->get(name)) add(name, *value, "variable");
  }
}

}  // namespace

std::string summarise_settings(const Config& config, const std::vector<Cell>& cells) {
  std::vector<SettingRow> rows = rows_of_cells(config, cells);
  add_the_rest(config.settings(), rows);
  std::size_t width = 0;
  for (const SettingRow& row : rows) width = std::max(width, row.name.size());
  std::string text = "settings:\n";
  for (const SettingRow& row : rows) {
    text += format("  {:{}}  {}  ({})\n", row.name, width,
                   replace_all(trim(row.value), "\n", "\\n"), row.origin);
  }
  return text;
}

}  // namespace kw
