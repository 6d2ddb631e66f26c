#include "model/python/version.h"

#include <gtest/gtest.h>

#include "model/python/requirement.h"

namespace kw {
namespace {

bool admits(const char* specifiers, const char* version) {
  return Specifiers::try_parse(specifiers).value().contains(Version::parse(version));
}

TEST(Version, IsNormalised) {
  EXPECT_EQ(Version::parse(" V1.02-Alpha.3_rev4-DEV+Cu-012 ").str(), "1.2a3.post4.dev0+cu.12");
  EXPECT_EQ(Version::parse("2!1.0-1").str(), "2!1.0.post1");
  for (const char* bad : {"", "x", "1.", "1..2", "1+", "1+a+b", "1.0 beta"}) {
    EXPECT_FALSE(Version::try_parse(bad)) << bad;
  }
}

TEST(Version, SortsAsPep440Says) {
  const std::vector<const char*> ascending = {
      "1.0.dev1", "1.0a1.dev1", "1.0a1",          "1.0b2",     "1.0rc1", "1.0",  "1.0+abc",
      "1.0+5",    "1.0+10",     "1.0.post1.dev1", "1.0.post1", "1.9",    "1.10", "1!0.1"};
  for (std::size_t i = 1; i < ascending.size(); ++i) {
    EXPECT_TRUE(Version::parse(ascending[i - 1]) < Version::parse(ascending[i])) << ascending[i];
  }
  EXPECT_TRUE(Version::parse("2.11") == Version::parse("2.11.0"));
}

TEST(Specifiers, FollowPep440) {
  EXPECT_TRUE(admits("==2.11.0", "2.11.0+cu130"));
  EXPECT_FALSE(admits("==2.11.0+cu128", "2.11.0+cu130"));
  EXPECT_TRUE(admits("==13.0.96.*", "13.0.96"));
  EXPECT_TRUE(admits("~=2.9.0, !=2.9.2", "2.9.1"));
  EXPECT_FALSE(admits("~=2.9.0", "2.10.0"));
  EXPECT_FALSE(admits("<2.0", "2.0rc1"));
  EXPECT_FALSE(admits(">2.0", "2.0.post1"));
  EXPECT_FALSE(Specifiers::try_parse("2.0"));
}

TEST(Requirement, ReadsEveryPart) {
  const auto requirement =
      Requirement::try_parse("CUDA_Toolkit[cublas, nvtx] (==13.0.2); os_name=='posix'");
  EXPECT_EQ(requirement.value().str(), "cuda-toolkit[cublas,nvtx]==13.0.2 ; os_name=='posix'");
  EXPECT_EQ(Requirement::try_parse("a @ https://x/y;z ; extra == 'b'").value().url,
            "https://x/y;z");
  for (const char* no_url : {"a @", "a @;x", "a @ ; extra == 'b'"}) {
    EXPECT_FALSE(Requirement::try_parse(no_url)) << no_url;
  }
  for (const char* bad : {"", ">=1", "a[b", "a 1.0", "a; (os_name == 'x'", "a; os_name"}) {
    EXPECT_FALSE(Requirement::try_parse(bad)) << bad;
  }
}

TEST(Requirement, EvaluatesMarkers) {
  const auto applies = [](const std::string& marker) {
    return Requirement::try_parse("a;" + marker)
        .value()
        .applies({{"python_version", "3.12"}, {"sys_platform", "linux"}, {"extra", "my-extra"}});
  };
  EXPECT_TRUE(applies("python_version > '3.9'"));
  EXPECT_TRUE(
      applies("(sys_platform == 'win32' or sys_platform == \"linux\") and extra == 'My_Extra'"));
  EXPECT_FALSE(applies("sys_platform == 'linux' and extra == 'other'"));
  EXPECT_FALSE(applies("'lin' not in sys_platform"));
  EXPECT_TRUE(applies("sys_platform != 'darwin'"));
}

}  // namespace
}  // namespace kw
