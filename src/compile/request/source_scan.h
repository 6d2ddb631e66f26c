// What a source file may ask the preprocessor to look for, found without preprocessing it.
// It errs on the side of too much: comments and skipped branches count too.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kw::cc {

struct HeaderName {
  std::string name;
  // Written in quotes, so it is first looked for beside the file that names it.
  bool quoted = false;
  // By __has_include, so that its mere presence matters.
  bool tested = false;

  auto operator<=>(const HeaderName&) const = default;
};

struct SourceScan {
  std::vector<HeaderName> headers;
  // It has an #include whose name comes from a macro.
  bool computes_includes = false;
  // It may have a #pragma once.
  bool is_read_once = false;
  // What makes its result depend on more than the files that are listed; empty if nothing does.
  std::string hazard;
};

SourceScan scan_source(std::string_view text);

// Whether an `asm` in it may have the assembler open a file.
bool may_have_assembler_read(std::string_view preprocessed);

}  // namespace kw::cc
