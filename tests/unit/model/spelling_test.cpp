#include <gtest/gtest.h>

#include "model/cpu_arch.h"
#include "model/document.h"
#include "model/gpu/gpu_arch.h"
#include "model/gpu/toolkit.h"
#include "model/python/python_version.h"

namespace kw {
namespace {

TEST(Spelling, OfPythons) {
  for (const char* text :
       {"3.12", "cp312", "312", "Python3.12", "py3.12", "3.12.4", "cpython-3.12"}) {
    EXPECT_EQ(PythonVersion::parse(text).tag(), "cp312") << text;
  }
  EXPECT_EQ(PythonVersion::parse("cp313t").str(), "3.13t");
  for (const char* bad : {"3", "3.1", "2.7", "3.12t", "pypy3.10", "3.12.x"}) {
    EXPECT_THROW(PythonVersion::parse(bad), Error) << bad;
  }
}

TEST(Spelling, OfToolkits) {
  for (const char* text : {"13.0", "cu130", "CUDA-13.0", "cuda13.0", "130", "13.0.2"}) {
    EXPECT_EQ(Toolkit::parse(text).str(), "cuda-13.0") << text;
  }
  EXPECT_EQ(Toolkit::parse("dtk2604").str(), "dtk-26.04");
  EXPECT_EQ(Toolkit::parse("rocm-6.4").label(), "rocm6.4");
  for (const char* bad : {"cuda", "13", "cu13", "xpu-1.0", "13.0.x"})
    EXPECT_FALSE(Toolkit::try_parse(bad)) << bad;
}

TEST(Spelling, OfGpuArchitectures) {
  for (const char* text : {"9.0a", "sm_90a", "90a", "SM90A", "90a-real"}) {
    EXPECT_EQ(GpuArch::parse(text).str(), "9.0a") << text;
  }
  EXPECT_EQ(GpuArch::parse("100+ptx").str(), "10.0+PTX");
  EXPECT_EQ(GpuArch::parse("12.0f").name(), "sm_120f");
  EXPECT_EQ(GpuArch::parse("gfx90a:xnack-").name(), "gfx90a:xnack-");
  for (const char* bad : {"9", "9.00", "native", "gfx", "9.0b"})
    EXPECT_FALSE(GpuArch::try_parse(bad)) << bad;
}

TEST(Spelling, OfCpus) {
  EXPECT_EQ(parse_cpu_arch("ARM64"), CpuArch::aarch64);
  EXPECT_EQ(parse_cpu_arch("amd64"), CpuArch::x86_64);
}

TEST(Document, KeepsNumbersAsTypedAndKnowsTheirLines) {
  const Value root =
      parse_toml("\xEF\xBB\xBF# x\r\npython = [\"é\", 3.9, 3.10]\r\non = true\r\n", "a.toml");
  EXPECT_EQ(root.at("python").words(), (std::vector<std::string>{"é", "3.9", "3.10"}));
  EXPECT_EQ(root.at("python").origin, "a.toml:2");
  EXPECT_TRUE(root.at("on").boolean());
}

}  // namespace
}  // namespace kw
