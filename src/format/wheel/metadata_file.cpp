#include "format/wheel/metadata_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace kw {
namespace {

// Each header with its continuation lines and line ends. They stop where Python's e-mail parser
// stops: at the first line that is neither a header nor a continuation. A continuation of nothing
// is kept as a header that no name matches.
std::vector<std::string_view> split_headers(std::string_view text) {
  std::vector<std::string_view> headers;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    end = std::min(text.find('\n', start), text.size() - 1) + 1;
    const std::string_view line = text.substr(start, end - start);
    const bool continues = line[0] == ' ' || line[0] == '\t';
    if (continues && !headers.empty()) {
      headers.back() =
          text.substr(start - headers.back().size(), headers.back().size() + line.size());
    } else if (continues || line.find(':') < line.find_first_of(" \t\r\n")) {
      headers.push_back(line);
    } else {
      break;
    }
  }
  return headers;
}

bool is_named(std::string_view header, std::string_view name) {
  return to_lower(header.substr(0, header.find(':'))) == to_lower(name);
}

}  // namespace

std::vector<std::string> MetadataFile::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const std::string_view header : split_headers(text_)) {
    if (!is_named(header, name)) continue;
    std::string value(trim(header.substr(name.size() + 1)));
    std::erase_if(value, [](char c) { return c == '\r' || c == '\n'; });
    values.push_back(std::move(value));
  }
  return values;
}

std::optional<std::string> MetadataFile::first(std::string_view name) const {
  const std::vector<std::string> values = all(name);
  if (values.empty()) return std::nullopt;
  return values.front();
}

std::vector<std::string> MetadataFile::names() const {
  std::vector<std::string> found;
  for (const std::string_view header : split_headers(text_))
    found.push_back(to_lower(header.substr(0, header.find(':'))));
  return found;
}

bool MetadataFile::is_folded(std::string_view name) const {
  return std::ranges::any_of(split_headers(text_), [&](std::string_view header) {
    return is_named(header, name) && header.find('\n') < header.size() - 1;
  });
}

std::string_view MetadataFile::body() const {
  std::string_view rest = text_;
  for (const std::string_view header : split_headers(text_)) rest.remove_prefix(header.size());
  consume(rest, "\r");
  consume(rest, "\n");
  return rest;
}

void MetadataFile::set(std::string_view name, const std::vector<std::string>& values) {
  const std::vector<std::string_view> headers = split_headers(text_);
  const char* line_end = !headers.empty() && headers.front().ends_with("\r\n") ? "\r\n" : "\n";
  std::string pending;
  for (const std::string& value : values) pending += format("{}: {}{}", name, value, line_end);

  std::string edited;
  std::size_t header_bytes = 0;
  for (const std::string_view header : headers) {
    header_bytes += header.size();
    if (is_named(header, name)) {
      edited += pending;
      pending.clear();
    } else {
      edited += header;
    }
  }
  if (!pending.empty() && !edited.empty() && !edited.ends_with('\n')) edited += line_end;
  text_ = edited + pending + text_.substr(header_bytes);
}

bool decodes_as_utf8(const std::string& text) {
  try {
    return !nlohmann::json(text).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

}  // namespace kw
