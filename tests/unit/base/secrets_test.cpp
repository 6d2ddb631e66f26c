#include "base/secrets.h"

#include <gtest/gtest.h>

#include "base/log.h"
#include "base/terminal.h"
#include "base/url.h"

namespace kw {
namespace {

TEST(Secrets, AreHiddenByTheirForm) {
  EXPECT_EQ(hide_secrets("get https://me:p/w@host/a?sig=x&v=2 now"),
            "get https://***@host/a?sig=***&v=*** now");
  EXPECT_EQ(hide_secrets("cmake -DAPI_TOKEN:STRING=x -DB=2"), "cmake -DAPI_TOKEN:STRING=*** -DB=2");
  EXPECT_EQ(hide_secrets("curl -u me:x --password 'a b'"), "curl -u me:*** --password '***'");
  EXPECT_EQ(hide_secrets(R"({"secret": "x", "n": "y"})"), R"({"secret": "***", "n": "y"})");
  EXPECT_EQ(hide_secrets("Authorization: Bearer x"), "Authorization: Bearer ***");
}

TEST(Secrets, LeaveQuotedCodeAlone) {
  for (const char* text : {"sorted(a, key=f)", "num_tokens=8", "token == 3", "ssh://git@host/a",
                           "TOKEN=${TOKEN}", "http://host:8080/a"}) {
    EXPECT_EQ(hide_secrets(text), text);
  }
}

TEST(Secrets, ThatAreLearntAreHiddenWithoutTheirNames) {
  SecretFilter filter;
  filter.learn("PIP_INDEX_URL", "https://me:p%40ssword@host");
  filter.learn("USE_TOKEN_CACHE", "true");
  EXPECT_EQ(filter.hide("p@ssword p%40ssword true"), "*** *** true");
}

TEST(Url, FindsTheLoginWhateverThePasswordHolds) {
  for (const auto& [text, login, host] :
       std::vector<std::array<const char*, 3>>{{"https://me:p@ss@host:1/a@b", "me:p@ss", "host:1"},
                                               {"https://host:1/@scope", "", "host:1"},
                                               {"https://me:a/b@host/c", "me:a/b", "host"},
                                               {"redis://me:7/a@host/2", "me:7/a", "host"},
                                               {"https://token@[::1]", "token", "[::1]"}}) {
    EXPECT_EQ(Url::parse(text)->login, login);
    EXPECT_EQ(Url::parse(text)->host, host);
  }
  EXPECT_EQ(hide_credentials("a https://me:a/b@host/c http://d"), "a https://***@host/c http://d");
}

TEST(Log, HidesASecretThatArrivesInPieces) {
  const TempDir dir;
  const Log log(dir.path() / "log", Host::own());
  Variables variables = Variables::inherited();
  variables.set("A_TOKEN", "first-second");
  const ProcessResult result = log.run(
      {.argv = {"sh", "-c", "printf first; sleep 0.1; printf -- -second"}, .variables = variables});
  EXPECT_EQ(result.out, "***\n");
  EXPECT_TRUE(read_file(log.path()).ends_with("\n***\n"));
}

TEST(Terminal, ShowsOnlyItsOwnColours) {
  EXPECT_EQ(fit_to_show(Stream::err, paint("é\x1b[2J\r", Colour::bold, true)),
            "\x1b[1mé\\u001b[2J\\u000d\x1b[0m");
}

}  // namespace
}  // namespace kw
