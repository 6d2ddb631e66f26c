#include "base/pipeline.h"

#include <gtest/gtest.h>

#include <atomic>
#include <numeric>

#include "base/error.h"

namespace kw {
namespace {

TEST(Pipeline, KeepsOrderAtBothEndsAndStaysInItsWindow) {
  std::vector<std::size_t> started;
  std::vector<std::size_t> consumed;
  std::atomic<std::size_t> done = 0;
  run_pipeline({.items = 2000,
                .window = 3,
                .start = [&](std::size_t i) { started.push_back(i); },
                .work = [&](std::size_t i) { EXPECT_LT(i, done + 3); },
                .consumers = {[&](std::size_t i) { consumed.push_back(i); },
                              [&](std::size_t i) { EXPECT_EQ(i, done++); }}},
               8);
  std::vector<std::size_t> expected(2000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(started, expected);
  EXPECT_EQ(consumed, expected);
}

TEST(Pipeline, AFailureInAnyStepEndsEveryThread) {
  const Pipeline::Step fine = [](std::size_t) {};
  const Pipeline::Step fail = [](std::size_t i) {
    if (i == 50) throw Error("broken");
  };
  EXPECT_THROW(run_pipeline({100, 4, fail, fine, {fine}}, 4), Error);
  EXPECT_THROW(run_pipeline({100, 4, fine, fail, {fine}}, 4), Error);
  EXPECT_THROW(run_pipeline({100, 4, fine, fine, {fine, fail}}, 4), Error);
}

}  // namespace
}  // namespace kw
