#include <gtest/gtest.h>

#include "base/error.h"
#include "format/wheel/install_path.h"
#include "format/wheel/metadata_file.h"
#include "format/wheel/record_file.h"
#include "format/wheel/wheel_name.h"

namespace kw {
namespace {

using Strings = std::vector<std::string>;

TEST(WheelName, KeepsEveryPart) {
  const std::string text = "My_pkg-1!2.0+cu130-3b-py2.py3-none-linux_x86_64.whl";
  const WheelName name = WheelName::parse(text);
  EXPECT_EQ(name.version, "1!2.0+cu130");
  EXPECT_EQ(name.tags(), (Strings{"py2-none-linux_x86_64", "py3-none-linux_x86_64"}));
  EXPECT_EQ(name.str(), text);
  for (const char* bad : {"a-1-py3-none-any.zip", "a-1-any.whl", "my-pkg-x-py3-none-any.whl"}) {
    EXPECT_THROW(WheelName::parse(bad), Error) << bad;
  }
}

TEST(MetadataFile, HeadersEndWhereTheDescriptionStarts) {
  MetadataFile file("tag: a\r\nLicense: one\r\n two\r\nTag: b\r\n\r\nTag: c\r\n");
  EXPECT_EQ(file.all("Tag"), (Strings{"a", "b"}));
  EXPECT_EQ(file.first("License"), "one two");
  file.set("Tag", {"x"});
  file.set("New", {"y"});
  EXPECT_EQ(file.text(), "Tag: x\r\nLicense: one\r\n two\r\nNew: y\r\n\r\nTag: c\r\n");
}

TEST(MetadataFile, AnIndentedFirstLineIsPassedOver) {
  MetadataFile file(" Name: a\nName: b\n");
  EXPECT_EQ(file.all("Name"), Strings{"b"});
  file.set("Version", {"2"});
  EXPECT_EQ(file.text(), " Name: a\nName: b\nVersion: 2\n");
}

TEST(Record, QuotesWhatCsvMust) {
  const std::string text = "\"a,\"\"b\"\"\",sha256=x,1\nplain,,\n";
  EXPECT_EQ(parse_record(text)[0].path, "a,\"b\"");
  EXPECT_EQ(format_record(parse_record(text)), text);
  EXPECT_THROW(parse_record("a,b\n"), Error);
  EXPECT_EQ(record_hash(sha256("")), "sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU");
}

TEST(InstallPath, RunPathsFollowTheInstalledLayout) {
  const std::string extension = install_path("p-1.data/platlib/p/_C.so");
  EXPECT_EQ(resolve_run_path(extension, "${ORIGIN}/./../torch//lib"),
            in_site_packages("torch/lib"));
  EXPECT_EQ(resolve_run_path(extension, "$ORIGINAL"), std::nullopt);
  EXPECT_EQ(resolve_run_path(extension, "$ORIGIN/../../../../.."), std::nullopt);
  EXPECT_EQ(run_path_to(extension, install_path("p-1.data/data/lib")), "$ORIGIN/../../..");
  EXPECT_EQ(run_path_to(install_path("p-1.data/scripts/x"), folder_of(extension)), std::nullopt);
}

}  // namespace
}  // namespace kw
