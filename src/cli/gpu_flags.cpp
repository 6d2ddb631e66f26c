#include "cli/gpu_flags.h"

#include "base/error.h"
#include "base/text.h"
#include "model/gpu/gpu_catalog.h"

namespace kw {

std::vector<GpuArch> parse_gpu_flag(const std::string& list) {
  std::vector<GpuArch> archs = parse_gpu_list(list);
  if (archs.empty()) throw Error::usage("--gpu-arch is empty", {}, "name GPUs, such as H100,8.0");
  return archs;
}

std::vector<GpuArch> read_gpu_archs(const Arguments& arguments) {
  if (!arguments.has("--gpu-arch")) return {};
  return parse_gpu_flag(join(arguments.all("--gpu-arch"), ","));
}

}  // namespace kw
