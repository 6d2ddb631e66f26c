#include "repair/finish.h"

#include <gtest/gtest.h>

#include "base/parallel.h"
#include "base/process.h"
#include "base/text.h"
#include "format/deflate/deflate_samples.h"
#include "format/elf/elf_patch.h"
#include "format/wheel/wheel.h"
#include "format/zip/zip_member.h"

namespace kw {
namespace {

// An extension that needs libtorch.so and libown.so, from a folder that its run path names.
class Finish : public testing::Test {
 protected:
  Finish() {
    link("libtorch.so", {});
    link("libown.so", {});
    link("ext.so",
         {"-L.", "-Wl,--no-as-needed", "-ltorch", "-lown", "-Wl,-rpath," + root().native()});
    extension_ = read_file(root() / "ext.so");
  }

  const fs::path& root() const { return folder_.path(); }

  void link(const std::string& name, const std::vector<std::string>& flags) const {
    Process gcc{.argv = {"gcc", "-shared", "-o", name, "-xc", "/dev/null"}, .cwd = root()};
    gcc.argv.insert(gcc.argv.end(), flags.begin(), flags.end());
    ASSERT_TRUE(run_process(gcc).ok());
  }

  FinishRequest request(const std::string& version) const {
    const fs::path wheel = root() / format("p-{}-cp312-cp312-linux_x86_64.whl", version);
    const std::string info = format("p-{}.dist-info/", version);
    const std::string metadata = format("Name: p\nVersion: {}\n", version);
    write_zip(wheel, {{"p/ext.so", bytes_of(extension_)},
                      {info + "METADATA", bytes_of(metadata)},
                      {info + "WHEEL", bytes_of("Tag: cp312-cp312-linux_x86_64\n")}});
    return {.wheel = wheel, .out_dir = root() / "out", .label = "cu130torch2.11"};
  }

  TempDir folder_;
  std::string extension_;
};

TEST_F(Finish, LabelsTagsAndBundlesInOnePass) {
  FinishRequest asked = request("1.0");
  asked.options.platform = "manylinux_2_28";
  const FinishedWheel finished = finish_wheel(asked);
  EXPECT_EQ(finished.path.filename(), "p-1.0+cu130torch2.11-cp312-cp312-manylinux_2_28_x86_64.whl");
  EXPECT_EQ(finished.platform_tag, "manylinux_2_28_x86_64");
  EXPECT_TRUE(finished.report.at(0).starts_with("bundled libown.so as p.libs/libown-"));
  EXPECT_TRUE(finished.report.at(1).starts_with("left out libtorch.so"));
  EXPECT_TRUE(contains(finished.warnings.at(0), "depend on torch"));

  const Wheel wheel(finished.path);
  EXPECT_EQ(wheel.dist_info(), "p-1.0+cu130torch2.11.dist-info");
  EXPECT_EQ(wheel.metadata().first("Version"), "1.0+cu130torch2.11");
  EXPECT_NE(wheel.zip().find(wheel.dist_info() + "/sboms/kernelwheel.cdx.json"), nullptr);
  EXPECT_EQ(read_elf(MemberSource(wheel.zip(), *wheel.zip().find("p/ext.so"))).rpath,
            "$ORIGIN/../torch/lib:$ORIGIN/../p.libs");
}

TEST_F(Finish, MergesTheLabelIntoOneLocalVersion) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1.0+git1a2b", "1.0+git1a2b.cu130torch2.11"},
      {"2.0+cu130torch2.11", "2.0+cu130torch2.11"},
      {"3.0+cu130torch2.110", "3.0+cu130torch2.110.cu130torch2.11"}};
  parallel_for(cases.size(), 3, [&](std::size_t i) {
    FinishRequest asked = request(cases[i].first);
    asked.repair = false;
    const Wheel wheel(finish_wheel(asked).path);
    EXPECT_EQ(wheel.name().str(), format("p-{}-cp312-cp312-linux_x86_64.whl", cases[i].second));
    EXPECT_EQ(wheel.metadata().first("Version"), cases[i].second);
    EXPECT_EQ(read_member(wheel.zip(), *wheel.zip().find("p/ext.so"), 1 << 20), extension_);
  });
}

TEST_F(Finish, ADamagedBinaryIsPatchedOrRefusedButNeverCrashes) {
  std::mt19937 random(3);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = extension_;
    for (int flips = 0; flips < 6; ++flips) {
      // The tables lie at both ends.
      const std::size_t at = random() % 1500;
      damaged[flips % 2 == 0 ? at : damaged.size() - 1 - (at * 2)] = static_cast<char>(random());
    }
    try {
      const MemorySource file(bytes_of(damaged));
      const ElfChanges changes{.soname = "x", .run_path = {{"$ORIGIN"}}, .strip = round % 2 == 0};
      EXPECT_LT(patch_elf(file, read_elf(file), changes).size(), std::uint64_t{5} << 30) << round;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_LT(refused, 2900);
}

}  // namespace
}  // namespace kw
