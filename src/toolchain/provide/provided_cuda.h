// A CUDA toolkit of conda-forge, and any toolkit's libraries for another CPU.
#pragma once

#include "toolchain/provide/provided_gcc.h"
#include "toolchain/python/uv.h"
#include "toolchain/vendor/gpu_vendor.h"

namespace kw {

// `for_torch` adds the libraries whose headers torch's include.
Provided provide_cuda(const ToolchainStore& store, const Toolkit& toolkit, bool for_torch,
                      const std::vector<std::string>& more_packages);

struct CudaTargetRequest {
  const InstalledToolkit& toolkit;
  const ProvidedGcc& gcc;
  // Of NVIDIA's runtime package; empty for the newest that belongs to the toolkit.
  std::string version;
  // Any Python, for uv.
  fs::path python;
  std::function<Uv(const Log&)> make_uv;
};

struct CudaTarget {
  // Holds libcudart, and stubs/libcuda.so if the toolkit has one.
  fs::path libraries;
  // Of the runtime package; empty where the toolkit has the other CPU's libraries itself.
  std::string version;
  // Then -lcudart_static links the shared one.
  bool lacks_static_runtime = false;
};

// The libraries for the compiler's CPU: the toolkit's own, or else NVIDIA's runtime from PyPI.
CudaTarget provide_cuda_target(const ToolchainStore& store, const CudaTargetRequest& request);

// Makes a folder of links in which the toolkit's programs lie beside the libraries of its
// `target_libraries`, and those of NVIDIA's packages in `site_packages`.
void lay_out_cross_toolkit(const InstalledToolkit& toolkit, const fs::path& site_packages,
                           const fs::path& folder);

}  // namespace kw
