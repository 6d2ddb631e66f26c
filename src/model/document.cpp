#include "model/document.h"

#include <algorithm>
#include <numeric>

#include "base/embedded.h"
#include "base/text.h"
#include "base/units.h"
#include "model/toml_parser.h"

namespace kw {
namespace {

constexpr std::uint64_t largest_file = 4'000'000;
constexpr std::size_t deepest_nesting = 64;

class Source {
 public:
  Source(const std::string& name, std::string_view text) : name_(name), text_(text) {
    for (std::size_t at = 0; at <= text.size(); ++at) {
      if (at == 0 || text[at - 1] == '\n') line_starts_.push_back(characters_.size());
      if (at == text.size() || (static_cast<unsigned char>(text[at]) & 0xC0U) != 0x80U)
        characters_.push_back(at);
    }
  }

  std::string origin(const toml::source_position& at) const {
    return format("{}:{}", name_, at.line);
  }

  // The bare word that starts at a position.
  std::string word_at(const toml::source_position& at) const {
    const std::string_view rest =
        text_.substr(characters_.at(line_starts_.at(at.line - 1) + at.column - 1));
    return std::string(rest.substr(0, rest.find_first_of(" \t\r\n,]}#")));
  }

 private:
  const std::string& name_;
  std::string_view text_;
  // Where each starts, as columns count characters and not bytes.
  std::vector<std::size_t> characters_;
  std::vector<std::size_t> line_starts_;
};

// The place of the last byte of the string or the comment that starts at `at`.
std::size_t end_of_quoted(std::string_view text, std::size_t at) {
  if (text[at] == '#') return std::min(text.find('\n', at), text.size()) - 1;
  const char quote = text[at];
  const bool is_long = text.substr(at).starts_with(std::string(3, quote));
  const std::string close(is_long ? 3 : 1, quote);
  for (at += close.size(); at < text.size() && !text.substr(at).starts_with(close); ++at) {
    if (text[at] == '\\' && quote == '"') ++at;
  }
  // A long string may end in quotes of its own.
  return is_long ? std::min(text.find_first_not_of(quote, at), text.size()) - 1 : at;
}

// The library builds and frees a table for each part of a dotted key by recursion, with no limit.
void refuse_deep_nesting(std::string_view text, const std::string& name) {
  // The dots of the key that is being read, in each bracket that is open.
  std::vector<std::size_t> dots = {0};
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '#' || letter == '"' || letter == '\'') at = end_of_quoted(text, at);
    if (letter == ',' || letter == '\n') dots.back() = 0;
    if ((letter == ']' || letter == '}') && dots.size() > 1) dots.pop_back();
    if (letter == '[' || letter == '{') dots.push_back(0);
    if (letter == '.') ++dots.back();
    if (std::accumulate(dots.begin(), dots.end(), dots.size()) <= deepest_nesting) continue;
    throw Error::usage(format("{}:{}: this is nested too deeply", name,
                              std::ranges::count(text.substr(0, at), '\n') + 1),
                       format("the limit is {} levels of keys, tables and lists", deepest_nesting),
                       "look for text that lacks its quotes");
  }
}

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
  // An item of a flag has no origin of its own.
  if (origin.empty()) return Error::usage(message, std::move(cause), std::move(hint));
  return Error::usage(format("{}: {}", origin, message), std::move(cause), std::move(hint))
      .as(Error::Kind::of_value);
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
  refuse_deep_nesting(text, name);
  const Source source(name, text);
  try {
    return convert(toml::parse(text), "", source);
  } catch (const toml::parse_error& error) {
    throw Error::usage(format("{}: this is not valid TOML", source.origin(error.source().begin)),
                       std::string(error.description()),
                       "save the file as UTF-8, and put straight quotes around text and versions");
  }
}

Value read_toml(const fs::path& file, const std::string& name) {
  if (const std::uint64_t size = File::open_to_read(file).size(); size > largest_file) {
    throw Error::usage(
        format("{} is too large", name),
        format("it has {}, and the limit is {}", format_size(size), format_size(largest_file)),
        "name files by globs or by their folders");
  }
  return parse_toml(read_file(file), name);
}

unsigned Value::number() const {
  const auto whole = parse_number(trim(string()));
  if (!whole || *whole > 1'000'000) throw error(format("`{}` is not a whole number", key));
  return static_cast<unsigned>(*whole);
}

Value embedded_table(const std::string& name) {
  return parse_toml(embedded_file(name), name);
}

}  // namespace kw
