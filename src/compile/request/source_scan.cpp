#include "compile/request/source_scan.h"

#include <string.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "compile/tokens.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

constexpr std::size_t npos = std::string_view::npos;

// Much faster than string_view::find, which stops at every first letter.
std::size_t search(std::string_view text, std::string_view word, std::size_t from = 0) {
  const std::string_view rest = text.substr(from);
  const void* found = memmem(rest.data(), rest.size(), word.data(), word.size());
  return found == nullptr ? npos : static_cast<const char*>(found) - text.data();
}

// Skips blanks, continued lines and block comments.
std::string_view skip_blanks(std::string_view text) {
  while (true) {
    if (text.starts_with("/*")) {
      text.remove_prefix(std::min(text.find("*/", 2), text.size() - 2) + 2);
    } else if (!consume(text, " ") && !consume(text, "\t") && !consume(text, "\\\n") &&
               !consume(text, "\\\r\n")) {
      return text;
    }
  }
}

std::string_view take_name(std::string_view& text) {
  text = skip_blanks(text);
  const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_name_letter));
  text.remove_prefix(name.size());
  return name;
}

// The text between the `#` of a directive and `at`. Nothing if that line is no directive.
std::optional<std::string_view> directive_before(std::string_view text, std::size_t at) {
  std::string_view before = text.substr(0, at);
  std::size_t start = before.rfind('\n');
  while (start != npos &&
         (before.substr(0, start).ends_with('\\') || before.substr(0, start).ends_with("\\\r"))) {
    start = before.rfind('\n', start - 1);
  }
  before.remove_prefix(start + 1);
  consume(before, "\xEF\xBB\xBF");
  before = skip_blanks(before);
  if (!consume(before, "#")) return std::nullopt;
  return before;
}

std::optional<HeaderName> literal_header(std::string_view text) {
  text = skip_blanks(text);
  const bool quoted = text.starts_with('"');
  if (!quoted && !text.starts_with('<')) return std::nullopt;
  const std::size_t end = text.find_first_of(quoted ? "\"\n" : ">\n", 1);
  if (end == npos || end == 1 || text[end] == '\n') return std::nullopt;
  return HeaderName{.name = std::string(text.substr(1, end - 1)), .quoted = quoted};
}

// __has_include itself, and the macros that libraries wrap it in, such as _CCCL_HAS_INCLUDE.
bool is_presence_test(std::string_view name) {
  return contains(name, "has_include") || contains(name, "HAS_INCLUDE");
}

// `directive` leads up to the name of a presence test, and `rest` follows that name.
void scan_presence_test(std::string_view directive, std::string_view rest, SourceScan& scan) {
  const std::string_view keyword = take_name(directive);
  const bool defines = keyword == "define";
  if (!defines && keyword != "if" && keyword != "elif") return;
  rest = skip_blanks(rest);
  const bool called = consume(rest, "(");
  auto header = called ? literal_header(rest) : std::nullopt;
  // In a macro, a quoted name would be looked for beside whichever file uses that macro.
  if (header && !(defines && header->quoted)) {
    header->tested = true;
    scan.headers.push_back(*header);
    return;
  }
  const std::string_view macro = defines ? take_name(directive) : "";
  // A wrapper's own definition is harmless, as its uses are found by its name.
  if (defines && !header && (macro.empty() || is_presence_test(macro))) return;
  if (called || (defines && !contains(directive, "defined"))) {
    scan.hazard = "a __has_include that cannot be followed";
  }
}

void scan_mentions(std::string_view text, std::string_view word, SourceScan& scan) {
  for (std::size_t at = 0; (at = search(text, word, at)) != npos;) {
    while (at > 0 && is_name_letter(text[at - 1])) --at;
    const std::size_t start = at;
    std::string_view rest = text.substr(start);
    const std::string_view name = take_name(rest);
    at += name.size();
    if (is_presence_test(name)) {
      if (const auto directive = directive_before(text, start)) {
        scan_presence_test(*directive, rest, scan);
      }
    } else if (name == "include" || name == "include_next") {
      if (const auto header = literal_header(rest)) {
        scan.headers.push_back(*header);
      } else if (const auto directive = directive_before(text, start)) {
        scan.computes_includes |= skip_blanks(*directive).empty();
      }
    } else if (name == "embed" || name == "__has_embed") {
      const auto directive = directive_before(text, start);
      if (directive && (name != "embed" || skip_blanks(*directive).empty())) scan.hazard = "#embed";
    }
  }
}

bool has_token(std::string_view text, std::string_view name) {
  if (search(text, name) == npos) return false;
  for (std::string_view token; !(token = take_token(text)).empty();) {
    if (token == name) return true;
  }
  return false;
}

}  // namespace

SourceScan scan_source(std::string_view text) {
  SourceScan scan;
  for (const std::string_view word : {"include", "HAS_INCLUDE", "embed"}) {
    scan_mentions(text, word, scan);
  }
  for (const std::string_view word : {"__DATE__", "__TIME__", "__TIMESTAMP__"}) {
    if (has_token(text, word)) scan.hazard = word;
  }
  scan.is_read_once = search(text, "once") != npos;
  return scan;
}

bool may_have_assembler_read(std::string_view preprocessed) {
  for (std::string_view token; !(token = take_token(preprocessed)).empty();) {
    if (!is_one_of(token, "asm __asm __asm__")) continue;
    while (is_name(token)) token = take_token(preprocessed);
    if (token != "(") continue;
    std::string code;
    while (is_string(token = take_token(preprocessed)) || token == "#") {
      // A line marker can stand between two strings.
      if (token == "#") {
        take_line(preprocessed);
      } else {
        code += token.substr(token.find('"') + 1, token.rfind('"') - token.find('"') - 1);
      }
    }
    // A constant expression, the assembler's macros and escapes can spell a directive too.
    if (token == "(" || contains_one_of(to_lower(code), ".include .incbin .macro .irp \\x \\0 \\1"))
      return true;
  }
  return false;
}

}  // namespace kw::cc
