#include "model/config/config_file.h"

#include <algorithm>

#include "base/text.h"
#include "model/config/settings.h"

namespace kw {
namespace {

std::string letters_of(std::string_view name) {
  return join(split_any(to_lower(name), " -_"), "");
}

bool resembles(const std::string& letters, const std::string& name) {
  return letters.starts_with(name[0]) && letters.size() + 1 >= name.size() &&
         letters.size() <= name.size() + 1 && nearest_spelling(letters, {name});
}

bool resembles_ours(std::string_view key) {
  return std::ranges::any_of(split_any(key, ".:"), [](const std::string& part) {
    return resembles(letters_of(part), "kernelwheel");
  });
}

bool is_ours(const Value& outer, const Value& inner) {
  const std::string name = canonical_key(outer.key);
  return (name == "tool" || name == "tools") && letters_of(inner.key) == "kernelwheel";
}

const Value* tool_table(const Value& root) {
  for (const Value& outer : root.items) {
    for (const Value& inner : outer.items) {
      if (is_ours(outer, inner)) return &inner;
      if (!is_ours(outer, {.key = "kernelwheel"}) ||
          !resembles(letters_of(inner.key), "kernelwheel"))
        continue;
      throw inner.error(format("unknown table `tool.{}`", inner.key), {},
                        "did you mean `tool.kernelwheel`?");
    }
  }
  return nullptr;
}

// In a file whose settings are those of [tool.kernelwheel], which is `read` if it is there.
std::vector<std::string> unread_tables(const Value& root, const Value* read) {
  std::vector<std::string> sentences;
  const auto tell = [&](const Value& value, const std::string& name) {
    sentences.push_back(format("{}: `{}` has no effect: settings go in one [tool.kernelwheel]",
                               value.origin, name));
  };
  for (const Value& outer : root.items) {
    const std::string key = canonical_key(outer.key);
    if (resembles_ours(key) || key == "overrides" || find_key(key) != nullptr) {
      tell(outer, outer.key);
      continue;
    }
    if (outer.kind != Value::Kind::table) continue;
    for (const Value& inner : outer.items) {
      const bool is_stray = key == "tool" && (inner.key == "overrides" || inner.key == "extension");
      if (&inner != read &&
          (is_stray || (inner.kind == Value::Kind::table && resembles_ours(inner.key))))
        tell(inner, format("{}.{}", outer.key, inner.key));
    }
  }
  return sentences;
}

ConfigFile read_table(const fs::path& path, const std::string& name) {
  Value root = read_toml(path, name);
  const Value* table = tool_table(root);
  if (table == nullptr && path.filename() != "pyproject.toml") return {std::move(root)};
  return {table != nullptr ? std::optional(*table) : std::nullopt, unread_tables(root, table)};
}

// Other names, such as kernelwheel-rocm.toml, are for --config.
bool is_misnamed(const std::string& name) {
  const std::vector<std::string> parts = split_any(to_lower(name), ".");
  if (parts.empty() || name == "kernelwheel.toml" || name == "pyproject.toml") return false;
  const std::string suffix = join(std::span(parts).subspan(1), ".");
  const bool is_toml = contains(" toml tml tom toml.txt toml.toml ", format(" {} ", suffix));
  const std::string stem = letters_of(parts[0]);
  if (stem == "pyproject") return is_toml;
  return resembles(stem, "kernelwheel") &&
         (is_toml || contains(" yaml yml ini cfg conf config ", format(" {} ", suffix)));
}

void add_unread_files(const fs::path& project, std::vector<std::string>& sentences) {
  const char* places = "settings go in kernelwheel.toml, or in pyproject.toml's [tool.kernelwheel]";
  for (const fs::path& file : list_folder(project)) {
    if (is_misnamed(file.filename()))
      sentences.push_back(format("{} is not read: {}", file.filename(), places));
  }
  for (const std::string& line : split_lines(try_read_file(project / "setup.cfg").value_or(""))) {
    if (line.starts_with('[') && resembles_ours(line.substr(1, line.find(']') - 1)))
      sentences.push_back(format("setup.cfg's {} is not read: {}", trim(line), places));
  }
}

}  // namespace

ConfigFile read_config_file(const fs::path& file) {
  if (!is_file(file))
    throw Error::usage(format("there is no config file {}", file), {}, "check the path");
  ConfigFile config = read_table(file, file);
  if (!config.table)
    config.near_misses.push_back(format("{} has no effect: it has no [tool.kernelwheel]", file));
  return config;
}

ConfigFile find_config_file(const fs::path& project) {
  ConfigFile found;
  for (const char* name : {"pyproject.toml", "kernelwheel.toml"}) {
    if (!is_file(project / name)) continue;
    ConfigFile config = read_table(project / name, name);
    if (found.table && config.table) {
      throw found.table->error("there are two configs",
                               "kernelwheel.toml lies beside this [tool.kernelwheel]",
                               "keep one, or choose with --config");
    }
    found.table = std::move(config.table);
    std::ranges::move(config.near_misses, std::back_inserter(found.near_misses));
  }
  add_unread_files(project, found.near_misses);
  return found;
}

}  // namespace kw
