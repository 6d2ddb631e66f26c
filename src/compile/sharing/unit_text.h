// One pass of the preprocessor, run with -dI: its tokens, the line of each, and who includes whom.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kw::cc {

using Tokens = std::span<const std::string_view>;

// One time that a file was entered. The first is the source.
struct Inclusion {
  std::string_view path;
  std::size_t parent = 0;
  // The directive that led here, such as `#include <a.h>`; empty for an option's file.
  std::string_view directive;
  // Its own directives whose file was not entered again.
  std::vector<std::string_view> skipped;
  // The place in the source that it was reached from.
  std::string_view source_path;
  std::uint32_t source_line = 0;
  bool is_system = false;
};

// A line that is not blank.
struct TextLine {
  std::string_view text;
  // As the markers give them, so #line counts.
  std::string_view path;
  std::string_view system_flags;
  std::uint32_t number = 0;
  std::uint32_t inclusion = 0;
};

// A stretch of tokens to write, and text to add to it.
struct Excerpt {
  Tokens tokens;
  std::string_view ending;
};

// It borrows the text.
class UnitText {
 public:
  explicit UnitText(std::string_view text);

  // A #pragma is one token.
  Tokens tokens() const { return tokens_; }
  const std::vector<Inclusion>& inclusions() const { return inclusions_; }
  const TextLine& line_of(std::string_view token) const;

  // Text for the compiler, in which each token keeps its file and line. It depends on nothing but
  // the excerpts: markers and blank lines are made anew, and all headers hang from the source.
  std::string write(const std::vector<Excerpt>& excerpts) const;

 private:
  std::vector<std::string_view> tokens_;
  std::vector<TextLine> lines_;
  std::vector<Inclusion> inclusions_;
  // The markers that name the source and, for debug information, the working folder.
  std::string preamble_;
};

}  // namespace kw::cc
