#include "compile/request/source_scan.h"

#include <gtest/gtest.h>

#include "compile/drivers/line_markers.h"

namespace kw::cc {
namespace {

TEST(SourceScan, FindsNames) {
  const SourceScan scan = scan_source(
      "#include \"a.h\"\n  # include_next \\\n <b/c.h>\n#if X && \\\n HAS_INCLUDE(<d>)");
  const std::vector<HeaderName> expected = {{"a.h", true}, {"b/c.h"}, {"d", false, true}};
  EXPECT_EQ(scan.headers, expected);
  EXPECT_FALSE(scan.computes_includes);
  EXPECT_TRUE(scan_source("#include NAME").computes_includes);
  EXPECT_FALSE(scan_source("// we include nothing").computes_includes);
}

TEST(SourceScan, AcceptsTheUsualWrappers) {
  for (const char* text :
       {"#define LIB_HAS_INCLUDE(x) __has_include(x)", "#define __has_include(x) 0",
        "#if defined(__has_include)", "#ifdef __has_include", "// use __has_include(name)",
        "#define CAN_ASK defined(__has_include)", "int embed; // embed", "/*", "#include <"}) {
    EXPECT_EQ(scan_source(text).hazard, "") << text;
  }
}

TEST(SourceScan, RefusesWhatItCannotFollow) {
  for (const char* text :
       {"#if __has_include(NAME)", "#define ASK __has_include", "#define A __has_include(\"a.h\")",
        "#embed \"data\"", "auto day = __DATE__;"}) {
    EXPECT_NE(scan_source(text).hazard, "") << text;
  }
}

TEST(SourceScan, TakesNoStringOrCommentForCode) {
  EXPECT_EQ(scan_source("// __DATE__\nauto text = \"__TIME__ .incbin\";").hazard, "");
  EXPECT_FALSE(may_have_assembler_read("auto text = \".incbin\"; int f() asm(\"g\");"));
}

TEST(SourceScan, FindsWhatTheAssemblerMayRead) {
  for (const char* text :
       {R"(asm(".include \"a.s\"");)", R"(__asm__ volatile(".INC" "BIN \"a\"");)",
        "asm(\".in\"\n# 3 \"a.c\"\n\"cbin a\");", R"(asm("\x2eincbin a");)"}) {
    EXPECT_TRUE(may_have_assembler_read(text)) << text;
  }
}

TEST(LineMarkers, AreRenamedAndNothingElse) {
  const auto rename = [](const std::string& path) { return path == "/é\"" ? "/a\\b" : path; };
  EXPECT_EQ(rename_line_markers("# 1 \"/\\303\\251\\\"\" 2\nx = \"/é\\\"\";\n# 3 \"k\"", rename),
            "# 1 \"/a\\\\b\" 2\nx = \"/é\\\"\";\n# 3 \"k\"");
}

}  // namespace
}  // namespace kw::cc
