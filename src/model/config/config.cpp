#include "model/config/config.h"

#include <algorithm>

#include "base/text.h"
#include "model/config/cell_selector.h"
#include "model/config/config_file.h"
#include "model/config/table_items.h"

namespace kw {
namespace {

constexpr std::size_t most_overrides = 1000;

std::vector<std::string> key_names(bool in_override) {
  std::vector<std::string> names = {in_override ? "select" : "overrides"};
  for (const Key& key : all_keys()) {
    if (!in_override || key.scope == Key::Scope::cell) names.push_back(key.name);
  }
  return names;
}

std::string resolve_folder(const Value& value, const fs::path& relative_to,
                           const Variables& variables) {
  const std::string text(trim(value.string()));
  if (text.empty()) throw value.error(format("`{}` is empty", value.key), {}, "name a folder");
  const auto home = variables.get("HOME");
  if (home && (text == "~" || text.starts_with("~/"))) return absolute_path(*home + text.substr(1));
  return absolute_path(relative_to / text);
}

std::string flatten(const Value& value) {
  std::string text = format("{}={}[", shell_quote(value.key), shell_quote(value.text));
  for (const Value& item : value.items) text += flatten(item);
  return text + "]";
}

}  // namespace

Config Config::load(const ConfigSources& sources) {
  Config config;
  config.settings_.host = std::make_shared<Host>(sources.host);
  ConfigFile file;
  if (!sources.file.empty()) {
    file = read_config_file(sources.file);
  } else if (!sources.project.empty()) {
    file = find_config_file(sources.project);
  }
  config.near_misses_ = file.near_misses;
  const fs::path beside = sources.file.empty() ? sources.project : sources.file.parent_path();
  if (file.table)
    config.add_file(*file.table, sources.relative_to.empty() ? beside : sources.relative_to);
  config.add_variables(sources.host);
  for (const Value& flag : sources.flags) config.add(flag, {});
  config.settings_.out = absolute_path(config.settings_.out);
  return config;
}

Config Config::of(const std::vector<Entry>& entries, const Host& host) {
  Config config;
  config.settings_.host = std::make_shared<Host>(host);
  for (const Entry& entry : entries) config.add(entry.value, {}, entry.select);
  config.settings_.out = absolute_path(config.settings_.out);
  return config;
}

void Config::add(Value value, const fs::path& relative_to, const std::vector<std::string>& select) {
  const Key* key = find_key(value.key);
  if (key == nullptr) throw value.unknown_key(key_names(!select.empty()));
  if (!select.empty() && key->scope != Key::Scope::cell) {
    throw value.error(format("an override cannot set `{}`", key->name),
                      "it belongs to the whole matrix",
                      "move it above the overrides; `skip = true` leaves cells out");
  }
  if (key->type == Key::Type::folder)
    value.text = resolve_folder(value, relative_to, *settings_.host);
  if (key->type == Key::Type::folders && value.kind == Value::Kind::table) {
    for (Value& item : value.items) item.text = resolve_folder(item, relative_to, *settings_.host);
  }
  Settings scratch;
  try {
    key->apply(select.empty() ? settings_ : scratch, value);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::of_value) throw;
    throw value.error(error.what(), error.cause(), error.hint());
  }
  entries_.push_back({std::move(value), select});
}

void Config::add_file(const Value& table, const fs::path& relative_to) {
  std::vector<Value> overrides;
  for (const Value& item : canonical_items(table)) {
    if (item.key != "overrides") {
      add(item, relative_to);
    } else {
      overrides = item.kind == Value::Kind::list ? item.items : std::vector{item};
    }
  }
  if (overrides.size() > most_overrides) {
    throw table.error(format("there are {} overrides", overrides.size()),
                      format("the limit is {}", most_overrides), "let one select many cells");
  }
  for (const Value& item : overrides) add_override(item);
}

void Config::add_override(const Value& table) {
  const std::vector<Value> items = canonical_items(table);
  const auto select = std::ranges::find(items, "select", &Value::key);
  for (const Value& item : items) {
    if (item.key != "select" && find_key(item.key) == nullptr)
      throw item.unknown_key(key_names(true));
  }
  if (select == items.end() || select->words().empty()) {
    throw table.error("this override has no `select`", {}, "add one, like select = \"*-aarch64\"");
  }
  const std::vector<std::string> selectors = select->words();
  for (const std::string& text : selectors)
    selectors_.push_back({.text = text, .origin = select->origin});
  if (items.size() == 1)
    near_misses_.push_back(
        format("{}: this override has no effect: it sets nothing", table.origin));
  for (const Value& item : items) {
    if (item.key != "select") add(item, {}, selectors);
  }
}

// These look as if they set a key, as a few others do.
void Config::note_unread_variables(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    std::string_view rest = name;
    if (!consume(rest, "KERNELWHEEL_") || value.empty()) continue;
    const std::string key = canonical_key(rest);
    const auto is_read = [&](const Entry& entry) { return entry.value.origin == name; };
    // The backend reads these two.
    if (find_key(key) == nullptr || key == "toolkit" || key == "build-dir" ||
        std::ranges::any_of(entries_, is_read))
      continue;
    near_misses_.push_back(
        format("{} is not read: set `{}` in the config, or by its flag", name, key));
  }
}

void Config::add_variables(const Variables& variables) {
  for (const Vendor vendor : Vendor::all()) {
    const auto text = variables.get(vendor->arch_variable);
    if (!text || !vendor->fork_of.empty()) continue;
    std::vector<std::string> select;
    for (const Vendor kin : Vendor::all()) {
      if (kin->arch_variable == vendor->arch_variable)
        select.push_back(kin.is_cuda() ? "*-cu[0-9]*" : format("*-{}*", kin->name));
    }
    std::vector<std::string> words = split_list(*text);
    for (std::string& word : words) word.insert(0, parse_number(word) ? vendor->arch_prefix : "");
    add({.text = vendor->sections.empty() ? *text : join(words, " "),
         .key = "gpu-arch",
         .origin = vendor->arch_variable},
        {}, select);
  }
  for (const auto& [name, key] : {std::pair("AUDITWHEEL_PLAT", "platform"),
                                  {"MAX_JOBS", "jobs"},
                                  {"KERNELWHEEL_PROVIDE", "provide"},
                                  {"KERNELWHEEL_CONDA_CHANNEL", "conda-channel"},
                                  {"KERNELWHEEL_CACHE_DIR", "cache-dir"},
                                  {"KERNELWHEEL_CACHE_SIZE", "cache-size"},
                                  {"UV_CACHE_DIR", "download-dir"},
                                  {"TMPDIR", "temp-dir"}}) {
    if (const auto text = variables.get(name)) add({.text = *text, .key = key, .origin = name}, {});
  }
  if (const auto off = variables.get("KERNELWHEEL_NO_CACHE")) {
    const Value given{.text = *off, .key = "KERNELWHEEL_NO_CACHE", .origin = "the environment"};
    add({.text = given.boolean() ? "false" : "true", .key = "cache", .origin = given.key}, {});
  }
  note_unread_variables(variables);
}

bool Config::Entry::reaches(const std::string& cell) const {
  return select.empty() || std::ranges::any_of(select, [&](const std::string& selector) {
           return selects(selector, cell);
         });
}

Settings Config::settings_for(const std::string& cell) const {
  Settings settings{.host = settings_.host};
  for (const Entry& entry : entries_) {
    if (entry.reaches(cell)) find_key(entry.value.key)->apply(settings, entry.value);
  }
  settings.out = settings_.out;
  return settings;
}

std::string Config::describe(const std::string& cell) const {
  std::string text;
  for (const Entry& entry : entries_) {
    const Key& key = *find_key(entry.value.key);
    if (key.scope == Key::Scope::cell && key.rebuilds && entry.reaches(cell))
      text += flatten(entry.value);
  }
  return text;
}

std::vector<Value> Config::values_for(const std::string& cell) const {
  std::vector<Value> values;
  for (const Entry& entry : entries_) {
    if (entry.reaches(cell)) values.push_back(entry.value);
  }
  return values;
}

bool Config::has_flag(const std::string& key) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.value.key == key && entry.value.origin.starts_with("--");
  });
}

}  // namespace kw
