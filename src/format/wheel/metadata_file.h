// METADATA and WHEEL: e-mail style headers, then an optional description.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kw {

// Keeps the file's bytes, so that an edit changes one header and nothing else.
class MetadataFile {
 public:
  explicit MetadataFile(std::string text = {}) : text_(std::move(text)) {}

  // Header names are compared without case. Folded values come back on one line.
  std::vector<std::string> all(std::string_view name) const;
  std::optional<std::string> first(std::string_view name) const;

  // In lower case, as often as each is there.
  std::vector<std::string> names() const;
  // Whether a header of that name goes on in a second line.
  bool is_folded(std::string_view name) const;
  // What follows the headers and the empty line after them.
  std::string_view body() const;

  // Replaces every header of that name, at the place of the first, or else after the last header.
  void set(std::string_view name, const std::vector<std::string>& values);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// As strictly as Python decodes a wheel's text files.
bool decodes_as_utf8(const std::string& text);

}  // namespace kw
