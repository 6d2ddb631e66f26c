#include "base/cgroup.h"

#include <gtest/gtest.h>

namespace kw {
namespace {

TEST(ControlGroup, TakesTheLowestLimitOnTheWayUp) {
  const TempDir root;
  const fs::path mount = root.path() / "sys/fs/cgroup";
  write_file(root.path() / "proc/self/cgroup", "0::/jobs/7\n");
  write_file(mount / "jobs/7/cpu.max", "max 100000\n");
  write_file(mount / "jobs/cpu.max", "250000 100000\n");
  write_file(mount / "jobs/7/memory.max", "6000\n");
  write_file(mount / "jobs/memory.max", "max\n");
  write_file(mount / "memory.max", "9000\n");
  EXPECT_EQ(ControlGroup(root.path()).cores(), 3U);
  EXPECT_EQ(ControlGroup(root.path()).memory(), 6000U);
}

TEST(ControlGroup, ReadsVersionOne) {
  const TempDir root;
  const fs::path group = root.path() / "sys/fs/cgroup/cpu/job";
  write_file(root.path() / "proc/self/cgroup", "4:memory:/job\n1:cpu,cpuacct:/job\n");
  write_file(group / "cpu.cfs_quota_us", "400000\n");
  write_file(group / "cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(ControlGroup(root.path()).cores(), 4U);
  EXPECT_EQ(ControlGroup(root.path()).memory(), std::nullopt);
}

}  // namespace
}  // namespace kw
