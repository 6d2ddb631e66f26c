#include "compile/drivers/nvcc_plan.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"

namespace kw::cc {
namespace {

NvccPlan plan_of(std::string_view text) {
  return parse_nvcc_plan(replace_all(text, "@", "/kernelwheel/steps/"), {});
}

// The order of older toolkits, in which cicc makes the module id and cudafe++ reads it.
TEST(NvccPlan, FollowsTheFilesBetweenSteps) {
  const NvccPlan plan = plan_of(R"(nvcc warning : old
#$ CICC_PATH=/cuda/nvvm/bin
#$ gcc -D__CUDA_ARCH__=800 -E "k.cu" -o "@k.1.ii"
#$ "$CICC_PATH/cicc" -arch compute_80 --gen_module_id_file --module_id_file_name "@id" "@k.1.ii" -o "@k.ptx"
#$ gcc -E "k.cu" -o "@k.4.ii"
#$ cudafe++ --gen_c_file_name "@k.cpp" --module_id_file_name "@id" "@k.4.ii"
#$ rm @k.fatbin
#$ gcc -c "@k.cpp" -o "@kernelwheel.out"
)");
  ASSERT_EQ(plan.steps.size(), 5U);
  EXPECT_EQ(plan.messages, "nvcc warning : old\n");
  EXPECT_EQ(plan.steps[1].argv[0], "/cuda/nvvm/bin/cicc");
  EXPECT_EQ(plan.steps[1].name, "cicc compute_80");
  EXPECT_EQ(plan.steps[1].outputs, (std::vector<std::string>{"id", "k.ptx"}));
  EXPECT_TRUE(plan.steps[2].after.empty());
  EXPECT_EQ(plan.steps[3].after, (std::vector<std::size_t>{1, 2}));
}

TEST(NvccPlan, RefusesWhatItDoesNotKnow) {
  for (const char* text : {"", "#$ newtool k.cu -o @kernelwheel.out",
                           "#$ gcc -c k.cu --new-output @x -o @kernelwheel.out",
                           "#$ gcc -c $HOME/k.cu -o @kernelwheel.out"}) {
    EXPECT_THROW(plan_of(text), Error) << text;
  }
}

}  // namespace
}  // namespace kw::cc
