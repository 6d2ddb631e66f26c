#include "model/gpu/gpu_catalog.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

TEST(GpuCatalog, ReadsNamesAndArchitecturesInOneList) {
  EXPECT_EQ(join(parse_gpu_list("h100, RTX 5090;8.0 9.0a+PTX,rtx-4090,mi300x T4"), " "),
            "9.0 12.0 8.0 9.0a+PTX 8.9 gfx942 7.5");
  EXPECT_THROW(parse_gpu_list("RTX 9999"), Error);
}

TEST(GpuCatalog, EveryNameLeadsToItsOwnRow) {
  for (const Gpu& gpu : gpu_catalog()) {
    for (const std::string& name : gpu.names) EXPECT_EQ(parse_gpu_or_arch(name), gpu.arch) << name;
  }
}

}  // namespace
}  // namespace kw
