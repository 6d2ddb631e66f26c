#include "compile/cache/team_cache.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace kw::cc {
namespace {

TEST(TeamAddress, FindsABucketAsAwsDoes) {
  Variables variables;
  variables.set("AWS_DEFAULT_REGION", "eu-west-1");
  EXPECT_EQ(parse_team_address("s3://b/p/", variables).url,
            "https://b.s3.eu-west-1.amazonaws.com/p");
  EXPECT_EQ(parse_team_address("s3://b.c", variables).url,
            "https://s3.eu-west-1.amazonaws.com/b.c");
  EXPECT_TRUE(parse_team_address("s3://b", variables).read_only);
  variables.set("AWS_ACCESS_KEY_ID", "key");
  EXPECT_THROW(parse_team_address("s3://b", variables), Error);
}

TEST(TeamAddress, SendsNoSecretInTheClear) {
  Variables variables;
  EXPECT_NO_THROW(parse_team_address("http://cache.example/a", variables));
  variables.set("KERNELWHEEL_CACHE_TEAM_TOKEN", "token");
  EXPECT_THROW(parse_team_address("http://cache.example/a", variables), Error);
  EXPECT_THROW(parse_team_address("http://127.0.0.1.example/a", variables), Error);
  EXPECT_NO_THROW(parse_team_address("http://127.0.0.1:80/a", variables));
  EXPECT_EQ(parse_team_address("https://me:secret@cache.example/a").str(),
            "https://cache.example/a");
}

}  // namespace
}  // namespace kw::cc
