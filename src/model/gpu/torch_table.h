// data/torch.toml: the Pythons and toolkits that each torch release is built for.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/cpu_arch.h"
#include "model/gpu/gpu_arch.h"
#include "model/gpu/toolkit.h"
#include "model/python/python_version.h"
#include "model/python/version.h"

namespace kw {

struct TorchRelease {
  Version version;
  std::vector<PythonVersion> pythons;
  // PyTorch's own index for each toolkit.
  std::map<Toolkit, std::string> indexes;
  // As that index spells each: "rocm6.2.4".
  std::map<Toolkit, std::string> labels;
  std::set<Toolkit> for_aarch64;
  // The toolkit of the build that PyPI serves.
  std::map<CpuArch, Toolkit> on_pypi;
  // The newest major version that cpp_extension takes, where it is stricter than nvcc.
  std::map<Toolkit, unsigned> newest_gcc;

  bool has_build(const Toolkit& toolkit, CpuArch cpu) const {
    return cpu == CpuArch::aarch64 ? for_aarch64.contains(toolkit) : indexes.contains(toolkit);
  }
  // Whether TORCH_CUDA_ARCH_LIST may hold it.
  bool knows(GpuArch arch) const;
};

// Oldest first.
const std::vector<TorchRelease>& torch_releases();
// nullptr for a release that the table does not know.
const TorchRelease* find_torch_release(const Version& version);
// PyTorch's own index for a release that the table may lack: that of releases, of candidates or of
// nightlies.
std::string pytorch_index(const Version& version, const Toolkit& toolkit);

}  // namespace kw
