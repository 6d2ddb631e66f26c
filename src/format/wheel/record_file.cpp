#include "format/wheel/record_file.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

// Takes one field from the front of `text`, leaving what ends it.
std::string take_field(std::string_view& text) {
  std::string field;
  // Inside quotes a doubled quote stands for one: it closes them and opens them again.
  for (bool reopened = false; consume(text, "\""); reopened = true) {
    const std::size_t close = text.find('"');
    if (close == std::string_view::npos) throw Error("a quoted field never ends");
    if (reopened) field += '"';
    field += text.substr(0, close);
    text.remove_prefix(close + 1);
  }
  const std::string_view plain = text.substr(0, text.find_first_of(",\r\n"));
  text.remove_prefix(plain.size());
  return field += plain;
}

std::string csv_field(const std::string& field) {
  if (field.find_first_of(",\"\r\n") == std::string::npos) return field;
  return '"' + replace_all(field, "\"", "\"\"") + '"';
}

}  // namespace

std::vector<RecordRow> parse_record(std::string_view text) {
  std::vector<RecordRow> rows;
  while (!text.empty()) {
    if (consume(text, "\n") || consume(text, "\r")) continue;
    std::vector<std::string> fields = {take_field(text)};
    while (fields.size() <= 3 && consume(text, ",")) fields.push_back(take_field(text));
    if (fields.size() != 3) {
      throw Error(format("the row for {} does not have three fields", fields[0]));
    }
    rows.push_back({std::move(fields[0]), std::move(fields[1]), std::move(fields[2])});
  }
  return rows;
}

std::string format_record(const std::vector<RecordRow>& rows) {
  std::string text;
  for (const RecordRow& row : rows) {
    text += format("{},{},{}\n", csv_field(row.path), csv_field(row.hash), csv_field(row.size));
  }
  return text;
}

std::string record_hash(const Digest& digest) {
  return record_hash("sha256", digest.bytes);
}

std::string record_hash(std::string_view algorithm, std::span<const std::uint8_t> digest) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string text = format("{}=", algorithm);
  unsigned bits = 0;
  unsigned count = 0;
  for (const std::uint8_t byte : digest) {
    bits = (bits << 8) | byte;
    for (count += 8; count >= 6; count -= 6) text += alphabet[(bits >> (count - 6)) & 63];
  }
  return count == 0 ? text : text + alphabet[(bits << (6 - count)) & 63];
}

}  // namespace kw
