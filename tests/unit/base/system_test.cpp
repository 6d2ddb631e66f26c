#include <gtest/gtest.h>

#include <csignal>

#include "base/error.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/sha256.h"
#include "base/text.h"

namespace kw {
namespace {

TEST(AtomicFile, AppearsOnlyAtCommit) {
  const TempDir dir;
  write_file(dir.path() / "a", "old");
  {
    const AtomicFile abandoned(dir.path() / "a");
    abandoned.file().write("half");
  }
  EXPECT_EQ(read_file(dir.path() / "a"), "old");
  write_file(dir.path() / "a", "new");
  EXPECT_EQ(read_file(dir.path() / "a"), "new");
  EXPECT_EQ(list_folder(dir.path()).size(), 1U);
}

TEST(FileLock, ExcludesOthersUntilReleased) {
  const TempDir dir;
  {
    const FileLock held = FileLock::acquire(dir.path() / "lock");
    EXPECT_FALSE(FileLock::try_acquire(dir.path() / "lock"));
  }
  EXPECT_TRUE(FileLock::try_acquire(dir.path() / "lock"));
}

TEST(Paths, ComparesWholeComponents) {
  EXPECT_TRUE(is_within("/a/b", "/a"));
  EXPECT_TRUE(is_within("/a", "/a"));
  EXPECT_FALSE(is_within("/ab", "/a"));
}

TEST(Sha256, MatchesTheStandardsExample) {
  EXPECT_EQ(sha256("abc").hex(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_NE(Sha256().field("ab").field("c").digest(), Sha256().field("a").field("bc").digest());
}

TEST(Process, CapturesBothStreamsAndTheExitCode) {
  const auto result = run_process({.argv = {"sh", "-c", "pwd; echo e >&2; exit 3"}, .cwd = "/"});
  EXPECT_EQ(result.out, "/\n");
  EXPECT_EQ(result.err, "e\n");
  EXPECT_EQ(result.exit_code, 3);
}

TEST(Process, ThrowsWhenItCannotStart) {
  EXPECT_THROW(run_process({.argv = {"/no/such/program"}}), Error);
  EXPECT_THROW(run_process({.argv = {"no-such-program"}}), Error);
}

TEST(Process, IsKilledAtItsTimeout) {
  EXPECT_EQ(run_process({.argv = {"sleep", "600"}, .timeout = 0.05}).signal, SIGKILL);
}

TEST(Process, LeavesNothingOfItsSession) {
  const auto result = run_process(
      {.argv = {"sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!"}, .own_session = true});
  const auto status = try_read_file(format("/proc/{}/stat", trim(result.out)));
  EXPECT_TRUE(!status || contains(*status, ") Z "));
}

TEST(Parallel, RunsEveryIndexAndRethrows) {
  std::vector<int> calls(100);
  parallel_for(calls.size(), 4, [&](std::size_t i) { ++calls[i]; });
  EXPECT_EQ(calls, std::vector<int>(100, 1));
  EXPECT_THROW(parallel_for(3, 2, [](std::size_t) { throw Error("x"); }), Error);
}

}  // namespace
}  // namespace kw
