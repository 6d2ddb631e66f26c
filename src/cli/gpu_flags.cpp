#include "cli/gpu_flags.h"

#include "base/error.h"
#include "model/gpu/gpu_catalog.h"

namespace kw {

std::vector<GpuArch> read_gpu_archs(const Arguments& arguments) {
  std::vector<GpuArch> all;
  for (const std::string& list : arguments.all("--gpu-arch")) {
    const std::vector<GpuArch> archs = parse_gpu_list(list);
    all.insert(all.end(), archs.begin(), archs.end());
  }
  if (arguments.has("--gpu-arch") && all.empty())
    throw Error::usage("--gpu-arch is empty", {}, "name GPUs, such as H100,8.0");
  return all;
}

}  // namespace kw
