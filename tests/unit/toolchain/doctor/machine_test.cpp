#include "toolchain/doctor/machine.h"

#include <gtest/gtest.h>

namespace kw {
namespace {

TEST(Machine, ReadsAmdGpusFromTheKernelsTopology) {
  const TempDir nodes;
  write_file(nodes.path() / "0/properties", "cpu_cores_count 64\ngfx_target_version 0\n");
  write_file(nodes.path() / "1/properties", "simd_count 440\ngfx_target_version 90010\n");
  write_file(nodes.path() / "2/properties", "gfx_target_version 110001\n");
  const std::vector<FoundGpu> gpus = read_kfd_gpus(nodes.path());
  ASSERT_EQ(gpus.size(), 2U);
  EXPECT_EQ(gpus[0].arch->name(), "gfx90a");
  EXPECT_EQ(gpus[1].arch->name(), "gfx1101");
}

}  // namespace
}  // namespace kw
