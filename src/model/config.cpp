#include "model/config.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/table_items.h"

namespace kw {
namespace {

std::vector<std::string> key_names(bool in_override) {
  std::vector<std::string> names = {in_override ? "select" : "overrides"};
  for (const Key& key : all_keys()) {
    if (!in_override || key.scope == Key::Scope::cell) names.push_back(key.name);
  }
  return names;
}

std::optional<Value> tool_table(const Value& root) {
  for (const Value& tools : root.items) {
    if (canonical_key(tools.key) != "tool" && canonical_key(tools.key) != "tools") continue;
    for (const Value& tool : tools.items) {
      const std::string name = replace_all(canonical_key(tool.key), "-", "");
      if (name == "kernelwheel") return tool;
      if (name.starts_with('k') && name.size() >= 10 && name.size() <= 12 &&
          nearest_spelling(name, {"kernelwheel"})) {
        throw tool.error(format("unknown table `tool.{}`", tool.key), {},
                         "did you mean `tool.kernelwheel`?");
      }
    }
  }
  return std::nullopt;
}

// The table of settings in a file: [tool.kernelwheel] if it has one, else its top level.
std::optional<Value> read_settings_table(const fs::path& path, const std::string& name) {
  Value root = parse_toml(read_file(path), name);
  if (auto table = tool_table(root)) return table;
  if (path.filename() == "pyproject.toml") return std::nullopt;
  return root;
}

std::optional<Value> find_settings_table(const ConfigSources& sources) {
  if (!sources.file.empty()) {
    if (!is_file(sources.file)) {
      throw Error::usage(format("there is no config file {}", sources.file), {}, "check the path");
    }
    return read_settings_table(sources.file, sources.file);
  }
  std::optional<Value> found;
  for (const char* name : {"pyproject.toml", "kernelwheel.toml"}) {
    if (sources.project.empty() || !is_file(sources.project / name)) continue;
    auto table = read_settings_table(sources.project / name, name);
    if (found && table) {
      throw found->error("there are two configs",
                         "kernelwheel.toml lies beside this [tool.kernelwheel]",
                         "keep one, or choose with --config");
    }
    found = std::move(table);
  }
  return found;
}

std::string resolve_folder(const Value& value, const fs::path& relative_to) {
  const std::string text(trim(value.string()));
  if (text.empty()) throw value.error(format("`{}` is empty", value.key), {}, "name a folder");
  const auto home = own_variable("HOME");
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
  if (const auto table = find_settings_table(sources)) {
    const fs::path& beside = sources.relative_to.empty() ? sources.project : sources.relative_to;
    config.add_file(*table, sources.file.empty() ? beside : sources.file.parent_path());
  }
  config.add_variables(sources.variables);
  for (const Value& flag : sources.flags) config.add(flag, {});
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
  if (key->type == Key::Type::folder) value.text = resolve_folder(value, relative_to);
  Settings scratch;
  try {
    key->apply(select.empty() ? settings_ : scratch, value);
  } catch (const Error& error) {
    // Value's own errors already begin with a place in the same file.
    if (std::string_view(error.what()).starts_with(split(value.origin, ':')[0] + ":")) throw;
    throw value.error(error.what(), error.cause(), error.hint());
  }
  entries_.push_back({key, std::move(value), select});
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
  const auto globs =
      split_list(replace_all(to_lower(join(select->words(), " ")), "arm64", "aarch64"));
  for (const Value& item : items) {
    if (item.key != "select") add(item, {}, globs);
  }
}

void Config::add_variables(const Variables& variables) {
  // There the run outside has written them into the config, and an image's own must not beat that.
  if (variables.get("KERNELWHEEL_CONTAINER_IMAGE")) return;
  struct Source {
    const char* variable;
    const char* key;
    const char* select = "";
  };
  for (const Source& source :
       std::initializer_list<Source>{{"TORCH_CUDA_ARCH_LIST", "gpu-arch", "*-cu[0-9]*"},
                                     {"PYTORCH_ROCM_ARCH", "gpu-arch", "*-rocm* *-dtk*"},
                                     {"MUSA_ARCH", "gpu-arch", "*-musa*"},
                                     {"AUDITWHEEL_PLAT", "platform"},
                                     {"MAX_JOBS", "jobs"},
                                     {"KERNELWHEEL_PROVIDE", "provide"},
                                     {"KERNELWHEEL_CONDA_CHANNEL", "conda-channel"},
                                     {"KERNELWHEEL_CACHE_DIR", "cache-dir"},
                                     {"KERNELWHEEL_CACHE_SIZE", "cache-size"},
                                     {"UV_CACHE_DIR", "download-dir"},
                                     {"TMPDIR", "temp-dir"}}) {
    auto text = variables.get(source.variable);
    if (!text) continue;
    if (std::string_view(source.variable) == "MUSA_ARCH") {
      std::vector<std::string> words = split_list(*text);
      for (std::string& word : words) word.insert(0, parse_number(word) ? "mp_" : "");
      text = join(words, " ");
    }
    add({.text = *text, .key = source.key, .origin = source.variable}, {},
        split_list(source.select));
  }
  if (const auto off = variables.get("KERNELWHEEL_NO_CACHE")) {
    const Value given{.text = *off, .key = "KERNELWHEEL_NO_CACHE", .origin = "the environment"};
    add({.text = given.boolean() ? "false" : "true", .key = "cache", .origin = given.key}, {});
  }
}

bool Config::Entry::reaches(const std::string& cell) const {
  return select.empty() || matches_any(select, cell);
}

Settings Config::settings_for(const std::string& cell) const {
  Settings settings;
  for (const Entry& entry : entries_) {
    if (entry.reaches(cell)) entry.key->apply(settings, entry.value);
  }
  settings.out = settings_.out;
  return settings;
}

std::string Config::describe(const std::string& cell) const {
  std::string text;
  for (const Entry& entry : entries_) {
    if (entry.key->scope == Key::Scope::cell && entry.reaches(cell)) text += flatten(entry.value);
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
    return entry.key->name == key && entry.value.origin.starts_with("--");
  });
}

}  // namespace kw
