#include "base/read_json.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

std::string nested(std::size_t depth) {
  return std::string(depth, '[') + std::string(depth, ']');
}

TEST(ReadJson, RefusesDeepNesting) {
  EXPECT_TRUE(parse_json(nested(100)).is_array());
  EXPECT_THROW(parse_json(nested(101)), Json::exception);
  EXPECT_THROW(parse_json(R"(["\\",)" + nested(100) + "]"), Json::exception);
  EXPECT_TRUE(try_parse_json(nested(1'000'000)).is_null());
}

TEST(ReadJson, BracketsInTextAreNoNesting) {
  EXPECT_EQ(parse_json(R"("\")" + nested(200) + '"'), '"' + nested(200));
}

TEST(ReadJson, WholeNumbersAreNeverRoundedOrWrapped) {
  EXPECT_EQ(whole_number(parse_json("5000000000")), 5'000'000'000U);
  EXPECT_EQ(whole_number(parse_json("3"), 3), 3U);
  EXPECT_THROW(whole_number(parse_json("4"), 3), Json::exception);
  for (const char* text : {"-1", "1.5", "1e99", "5000000000", "true", "\"1\"", "null"})
    EXPECT_THROW(whole_number_as<unsigned>(parse_json(text)), Json::exception) << text;
}

}  // namespace
}  // namespace kw
