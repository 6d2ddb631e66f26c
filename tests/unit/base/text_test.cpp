#include "base/text.h"

#include <gtest/gtest.h>

#include "base/file.h"
#include "base/terminal.h"
#include "base/units.h"

namespace kw {
namespace {

using Strings = std::vector<std::string>;

TEST(Text, FormatsPaths) {
  EXPECT_EQ(format("{} {} {:>3} {}", fs::path("/a b"), "x", 7, std::string("y")), "/a b x   7 y");
}

TEST(Text, SplitsListsAsPeopleTypeThem) {
  EXPECT_EQ(split_list(" 8.0, 9.0a;10.0+PTX\t12.0;"), (Strings{"8.0", "9.0a", "10.0+PTX", "12.0"}));
  EXPECT_EQ(split("a::b:", ':'), (Strings{"a", "", "b", ""}));
  EXPECT_EQ(split_lines("a\r\n\nb\n"), (Strings{"a", "", "b"}));
}

TEST(Text, SuggestsOnlyNearSpellings) {
  EXPECT_EQ(nearest_spelling("pyhton", {"torch", "python"}), "python");
  EXPECT_EQ(nearest_spelling("banana", {"torch", "python"}), std::nullopt);
}

TEST(Text, QuotesForTheShell) {
  EXPECT_EQ(shell_quote("/a/b.c"), "/a/b.c");
  EXPECT_EQ(shell_quote("it's $x"), "'it'\\''s $x'");
  EXPECT_EQ(shell_quote(""), "''");
}

TEST(Units, ReadsSizes) {
  EXPECT_EQ(parse_size("10G"), 10'000'000'000U);
  EXPECT_EQ(parse_size("1.5 mb"), 1'500'000U);
  EXPECT_EQ(parse_size("2KiB"), 2048U);
  for (const char* bad : {"", "G", "-1", "1X", "1.2.3", "1GG"})
    EXPECT_FALSE(parse_size(bad)) << bad;
}

TEST(Units, WritesSizesAndDurations) {
  EXPECT_EQ(format_size(999'960), "1.0 MB");
  EXPECT_EQ(format_duration(59.7), "1m 00s");
}

TEST(Terminal, AlignsPaintedCells) {
  EXPECT_EQ(
      fit_to_show(Stream::out, format_table({{paint("a", Colour::bold, true), "b"}, {"ccc", "d"}})),
      "\x1b[1ma\x1b[0m    b\nccc  d\n");
}

}  // namespace
}  // namespace kw
