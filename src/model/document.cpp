#include "model/document.h"

#include <algorithm>

#include "base/embedded.h"
#include "base/text.h"
#include "model/toml_parser.h"

namespace kw {
namespace {

struct Source {
  const std::string& name;
  std::vector<std::string> lines;

  std::string origin(const toml::source_position& at) const {
    return format("{}:{}", name, at.line);
  }

  // The bare word that starts at a position. Columns count characters, not bytes.
  std::string word_at(const toml::source_position& at) const {
    std::string_view line = lines.at(at.line - 1);
    for (std::size_t column = 1; column < at.column && !line.empty(); ++column) {
      do line.remove_prefix(1);
      while (!line.empty() && (static_cast<unsigned char>(line[0]) & 0xC0U) == 0x80U);
    }
    return std::string(line.substr(0, line.find_first_of(" \t,]}#")));
  }
};

Value convert(const toml::node& node, const std::string& key, const Source& source) {
  Value value{.key = key, .origin = source.origin(node.source().begin)};
  if (const auto* table = node.as_table()) {
    value.kind = Value::Kind::table;
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [name, item] : *table) entries.emplace_back(&name, &item);
    std::ranges::sort(entries, [](const auto& a, const auto& b) {
      return a.first->source().begin < b.first->source().begin;
    });
    for (const auto& [name, item] : entries) {
      value.items.push_back(convert(*item, std::string(name->str()), source));
    }
  } else if (const auto* array = node.as_array()) {
    value.kind = Value::Kind::list;
    for (const toml::node& item : *array) value.items.push_back(convert(item, key, source));
  } else if (const auto* string = node.as_string()) {
    value.text = string->get();
  } else {
    value.kind = node.is_boolean() ? Value::Kind::boolean : Value::Kind::number;
    value.text = source.word_at(node.source().begin);
  }
  return value;
}

}  // namespace

const Value* Value::find(std::string_view name) const {
  if (kind != Kind::table) return nullptr;
  const auto found = std::ranges::find(items, name, &Value::key);
  return found == items.end() ? nullptr : &*found;
}

const Value& Value::at(std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  throw error(format("`{}` needs the key `{}`", key, name));
}

const std::string& Value::string() const {
  if (kind == Kind::list || kind == Kind::table) {
    throw error(
        format("`{}` needs a string here, not a {}", key, kind == Kind::list ? "list" : "table"));
  }
  return text;
}

bool Value::boolean() const {
  const std::string word = to_lower(trim(string()));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw error(format("`{}` must be true or false, not \"{}\"", key, text));
}

const std::vector<Value>& Value::table() const {
  if (kind != Kind::table) {
    throw error(format("`{}` must be a table", key), {},
                format("write it like {} = {{ name = \"value\" }}", key));
  }
  return items;
}

std::vector<std::string> Value::strings() const {
  if (kind != Kind::list) return {std::string(trim(string()))};
  std::vector<std::string> strings;
  strings.reserve(items.size());
  for (const Value& item : items) strings.emplace_back(trim(item.string()));
  return strings;
}

std::vector<std::string> Value::words() const {
  return split_list(join(strings(), " "));
}

Error Value::error(const std::string& message, std::string cause, std::string hint) const {
  return Error::usage(format("{}: {}", origin, message), std::move(cause), std::move(hint));
}

Error Value::unknown_key(const std::vector<std::string>& known) const {
  const auto nearest = nearest_spelling(canonical_key(key), known);
  return error(format("unknown key `{}`", key), {},
               nearest ? format("did you mean `{}`?", *nearest)
                       : format("the keys here are: {}", join(known, ", ")));
}

std::string canonical_key(std::string_view key) {
  return replace_all(to_lower(trim(key)), "_", "-");
}

Value parse_toml(std::string_view text, const std::string& name) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw Error::usage(format("{} is not valid TOML", name), "it is saved as UTF-16",
                       "save it as UTF-8");
  }
  consume(text, "\xEF\xBB\xBF");
  const Source source{name, split(replace_all(text, "\r\n", "\n"), '\n')};
  try {
    return convert(toml::parse(text), "", source);
  } catch (const toml::parse_error& error) {
    throw Error::usage(format("{}: this is not valid TOML", source.origin(error.source().begin)),
                       std::string(error.description()),
                       "save the file as UTF-8, and put straight quotes around text and versions");
  }
}

Value embedded_table(const std::string& name) {
  return parse_toml(embedded_file(name), name);
}

}  // namespace kw
