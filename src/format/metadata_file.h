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

  // Replaces every header of that name, at the place of the first, or else after the last header.
  void set(std::string_view name, const std::vector<std::string>& values);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace kw
