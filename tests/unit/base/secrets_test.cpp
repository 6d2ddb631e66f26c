#include "base/secrets.h"

#include <gtest/gtest.h>

#include "base/log.h"
#include "base/terminal.h"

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

TEST(Log, HidesASecretThatArrivesInPieces) {
  const TempDir dir;
  const Log log(dir.path() / "log");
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
