// data/torch.toml: the Pythons and toolkits that each torch release is built for.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/cpu_arch.h"
#include "model/gpu/toolkit.h"
#include "model/python/python_version.h"
#include "model/python/version.h"

namespace kw {

struct TorchRelease {
  Version version;
  std::vector<PythonVersion> pythons;
  // PyTorch's own index for each toolkit.
  std::map<Toolkit, std::string> indexes;
  // The toolkit of the build that PyPI serves.
  std::map<CpuArch, Toolkit> on_pypi;
};

// Oldest first.
const std::vector<TorchRelease>& torch_releases();
// nullptr for a release that the table does not know.
const TorchRelease* find_torch_release(const Version& version);

}  // namespace kw
