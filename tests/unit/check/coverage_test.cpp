#include "check/coverage.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "check/names.h"
#include "check/stack_claims.h"

namespace kw {
namespace {

DeviceUnit nvidia(const std::string& targets) {
  DeviceUnit unit;
  for (const std::string& target : split_list(targets)) {
    const GpuArch arch = GpuArch::parse(target);
    unit.images.push_back({.kind = arch.ptx ? DeviceImage::Kind::ptx : DeviceImage::Kind::cubin,
                           .target = target,
                           .capability = arch.number,
                           .suffix = arch.suffix,
                           .ptx_version = 807,
                           .cuda_release = 1208});
  }
  return unit;
}

DeviceUnit amd(const std::string& processor, const std::vector<std::string>& features = {}) {
  return {
      .format = DeviceFormat::offload_bundle,
      .images = {
          {.kind = DeviceImage::Kind::code_object, .processor = processor, .features = features}}};
}

Coverage on(const std::string& gpu, const DeviceUnit& unit) {
  return unit_coverage(unit, gpu_for(parse_gpu_or_arch(gpu)));
}

TEST(Coverage, FollowsNvidiasRules) {
  struct Case {
    const char* targets;
    const char* gpu;
    Support support;
  };
  using enum Support;
  for (const auto& [targets, gpu, support] :
       std::initializer_list<Case>{{"sm_80", "8.9", native},
                                   {"sm_86", "8.0", none},
                                   {"sm_89", "9.0", none},
                                   {"sm_100a", "10.0", native},
                                   {"sm_100a", "10.3", none},
                                   {"sm_100f", "10.3", native},
                                   {"sm_103f", "10.0", none},
                                   {"sm_100f", "12.0", none},
                                   {"sm_100f", "10.1", none},
                                   {"compute_80", "12.0", jit},
                                   {"compute_90", "8.9", none},
                                   {"compute_90a", "9.0", jit},
                                   {"compute_90a", "10.0", none},
                                   {"compute_120f", "12.1", jit},
                                   {"compute_100f", "12.0", none},
                                   {"compute_80 sm_80", "8.6", native},
                                   {"sm_90", "MI300X", none}}) {
    EXPECT_EQ(on(gpu, nvidia(targets)).support, support) << targets << " on " << gpu;
  }
}

TEST(Coverage, FollowsAmdsRules) {
  EXPECT_EQ(on("MI250", amd("gfx90a", {"sramecc+", "xnack-"})).support, Support::native);
  EXPECT_EQ(on("MI250", amd("gfx90a", {"xnack+"})).support, Support::none);
  EXPECT_EQ(on("gfx90a:xnack+", amd("gfx90a")).support, Support::native);
  EXPECT_EQ(on("MI300X", amd("gfx90a")).support, Support::none);
  EXPECT_EQ(on("MI300X", amd("gfx9-4-generic")).support, Support::native);
  EXPECT_EQ(on("MI250", amd("gfx9-generic")).support, Support::none);
  EXPECT_EQ(on("MI250", amd("gfx99-generic")).support, Support::unknown);
  EXPECT_EQ(on("gfx1102", amd("gfx11-generic")).support, Support::unknown);
}

TEST(Coverage, NamesTheOldestDriver) {
  EXPECT_EQ(on("A100", nvidia("sm_80")).driver, 525U);
  EXPECT_EQ(on("A100", nvidia("compute_80")).driver, 570U);
  EXPECT_EQ(on("B200", nvidia("sm_100")).driver, 570U);
  DeviceUnit unit = nvidia("sm_80 compute_80");
  unit.images[0].zstd = true;
  unit.images[1].ptx_version = 9900;
  EXPECT_EQ(on("A100", unit).driver, 550U);
  EXPECT_TRUE(on("H100", unit).driver_is_newer);
}

TEST(Coverage, AnImageOfAnUnknownKindIsADoubtOnlyWhereNothingElseServes) {
  DeviceUnit unit = nvidia("sm_80");
  unit.images.emplace_back();
  EXPECT_EQ(on("A100", unit).support, Support::native);
  EXPECT_EQ(on("H100", unit).support, Support::unknown);
}

TEST(Names, ShortenKernelsAndOrderTargets) {
  EXPECT_EQ(function_name("_ZN2at6native4fillIfLi4EEEvPT_"), "at::native::fill");
  EXPECT_EQ(function_name("_ZN7cutlass6kernelI?"), "cutlass::kernel");
  EXPECT_TRUE(target_precedes("sm_90a", "sm_100"));
  EXPECT_TRUE(target_precedes("gfx90a", "gfx942"));
  EXPECT_TRUE(target_precedes("gfx942", "gfx1030"));
  EXPECT_EQ(string_abi("_ZN3c104warnERKSs"), StringAbi::old_abi);
  EXPECT_EQ(string_abi("_ZN3c104SsimEv"), StringAbi::neither);
}

TEST(Label, IsReadInTheFieldsSpellings) {
  for (const char* version : {"1+cu128torch2.8", "1+pt28cu128", "1+git1a.cu128.torch2.8.0",
                              "1+cu12torch2.8cxx11abiTRUE"}) {
    const Label label = read_label(version);
    ASSERT_TRUE(label.toolkit && label.torch) << version;
    EXPECT_EQ(label.toolkit->major, 12U) << version;
    EXPECT_EQ(label.torch->str(), "2.8") << version;
  }
  EXPECT_FALSE(read_label("1+gitabc123.opt2").toolkit);
  EXPECT_FALSE(read_label("1+gitabc123.opt2").torch);
}

}  // namespace
}  // namespace kw
