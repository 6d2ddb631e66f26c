#include "compile/aim/aim.h"

#include "fake_machine.h"

namespace kw::cc {
namespace {

using enum GpuArchMode;

Aimed aimed(GpuArchMode mode, const std::string& archs, const std::string& command) {
  const std::vector<std::string> words = split_any(command, " ");
  const bool is_hip = contains(archs, "gfx");
  return aim_at({mode, collect(split_list(archs), GpuArch::parse)},
                is_hip ? clang_targets(words, true) : nvcc_targets(words));
}

// The new arguments, in short.
std::string rewritten(GpuArchMode mode, const std::string& archs, const std::string& command) {
  const auto arguments = aimed(mode, archs, command).arguments;
  std::string text = arguments ? join(*arguments, " ") : "unchanged";
  for (const char* noise : {"-gencode=arch=compute_", "--offload-arch="})
    text = replace_all(text, noise, "");
  return replace_all(text, ",code=", ":");
}

std::string gencodes(const std::string& numbers) {
  std::string text;
  for (const std::string& number : split_list(numbers))
    text += format("-gencode arch=compute_{0},code=sm_{0} ", number);
  return text;
}

TEST(Aim, LimitKeepsWhatTheDriverWouldLoad) {
  EXPECT_EQ(rewritten(limit, "9.0", gencodes("80 90 100") + "-c k.cu"), "90:sm_90 -c k.cu");
  EXPECT_EQ(rewritten(limit, "8.9", gencodes("75 80 86 90")), "86:sm_86");
  EXPECT_EQ(rewritten(limit, "9.0", gencodes("80 90 90a 100a")), "90:sm_90 90a:sm_90a");
  EXPECT_EQ(rewritten(limit, "9.0a", gencodes("80 90 90a")), "90a:sm_90a");
  EXPECT_EQ(rewritten(limit, "9.0a", gencodes("80 90")), "90:sm_90");
  EXPECT_EQ(rewritten(limit, "8.0 9.0", gencodes("80 90")), "unchanged");
  // Orin's cubin runs nowhere else.
  EXPECT_EQ(rewritten(limit, "8.9", gencodes("80 87")), "80:sm_80");
  EXPECT_EQ(rewritten(limit, "10.3", gencodes("90") + "-gencode arch=compute_100f,code=sm_100"),
            "100f:sm_100");
}

TEST(Aim, LimitKeepsPtxOnlyWhereItIsNeededOrAskedFor) {
  EXPECT_EQ(rewritten(limit, "9.0", "-arch=sm_90"), "90:sm_90");
  EXPECT_EQ(rewritten(limit, "9.0+PTX", "-arch sm_90"), "unchanged");
  EXPECT_EQ(rewritten(limit, "9.0", "-arch=sm_80"), "80:compute_80");
  EXPECT_EQ(
      rewritten(limit, "9.0+PTX", gencodes("80 90") + "-gencode=arch=compute_120,code=compute_120"),
      "90:sm_90 120:compute_120");
  EXPECT_EQ(rewritten(limit, "10.0", "-arch=sm_90a"), "90:compute_90");
}

TEST(Aim, EverySpellingIsRead) {
  for (const char* command :
       {"--generate-code=arch=compute_80,code=[sm_80,sm_86]",
        "-gencode code=\"sm_80,sm_86\",arch=compute_80", "-arch compute_80 -code sm_80,sm_86",
        "--gpu-architecture=compute_80 --gpu-code=sm_80 -code=sm_86"})
    EXPECT_EQ(rewritten(limit, "8.6", command), "80:sm_86") << command;
  EXPECT_EQ(rewritten(limit, "8.6", "-arch=all-major -Xcompiler -arch"),
            "86:sm_86 -Xcompiler -arch");
  EXPECT_EQ(rewritten(limit, "gfx942", "--offload-arch=gfx90a,gfx942:xnack+ -c"),
            "gfx942:xnack+ -c");
  EXPECT_EQ(rewritten(limit, "gfx1100", "--offload-arch=gfx90a --amdgpu-target=gfx11-generic"),
            "gfx11-generic");
}

TEST(Aim, AFileForOtherGpusKeepsOneTargetAndRunsOnNoMore) {
  EXPECT_EQ(rewritten(limit, "9.0", gencodes("100a 120a") + "-dc"), "100a:compute_100a -dc");
  EXPECT_EQ(rewritten(limit, "9.0", gencodes("100a 120a") + "-dlink"), "100a:sm_100a -dlink");
  EXPECT_EQ(rewritten(force, "9.0", gencodes("100a 120a") + "-c"), "100a:compute_100a -c");
  EXPECT_EQ(rewritten(limit, "9.0", gencodes("75 80") + "-c"), "75:sm_75 -c");
  EXPECT_EQ(rewritten(limit, "gfx942", "--offload-arch=gfx906 --offload-arch=gfx908"), "gfx906");
}

TEST(Aim, ForceAddsWhatIsMissing) {
  EXPECT_EQ(rewritten(force, "8.9 9.0+PTX", gencodes("80 90a")),
            "90a:sm_90a 89:sm_89 90:compute_90");
  EXPECT_EQ(rewritten(force, "9.0", "-c k.cu"), "90:sm_90 -c k.cu");
  EXPECT_EQ(rewritten(force, "9.0", "-gencode arch=compute_80,code=lto_80"), "90:lto_90");
  EXPECT_EQ(rewritten(force, "gfx942", "--offload-arch=gfx90a"), "gfx942");
}

TEST(Aim, WhatTakesOneTargetOrIsNotUnderstoodStays) {
  for (const char* command :
       {"-cubin -arch=sm_80", "-ptx -arch=sm_80", "-E k.cu", "-dlto -arch=sm_80",
        "-gencode arch=later,code=sm_80", "-arch=sm_80 --options-file more"})
    EXPECT_EQ(rewritten(force, "9.0", command), "unchanged") << command;
  EXPECT_EQ(rewritten(force, "gfx942", "--genco --offload-arch=gfx90a"), "unchanged");
  EXPECT_EQ(rewritten(limit, "gfx942", "--offload-arch=sm_80 --offload-arch=sm_90"), "unchanged");
}

TEST(Aim, AskOnlyTells) {
  EXPECT_EQ(rewritten(ask, "9.0", gencodes("80 90")), "unchanged");
  EXPECT_HAS(aimed(ask, "9.0", gencodes("80 90")).mismatch,
             "for sm_80 sm_90, but gpu-arch is 9.0; gpu-arch-mode = \"limit\"");
  EXPECT_HAS(aimed(limit, "9.0", gencodes("80")).mismatch, "\"force\"");
  EXPECT_EQ(aimed(ask, "9.0", "-arch=sm_90").mismatch, "");
  EXPECT_EQ(aimed(limit, "9.0", gencodes("80 90")).mismatch, "");
}

}  // namespace
}  // namespace kw::cc
