// What this machine has for building and running GPU wheels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/gpu/gpu_arch.h"
#include "toolchain/python/interpreter.h"
#include "toolchain/vendor/gpu_vendor.h"
#include "toolchain/vendor/host_compiler.h"

namespace kw {

struct FoundProgram {
  std::string name;
  // Empty if it does not say.
  std::string version;
  fs::path path;
};

struct FoundGpu {
  std::string name;
  // Absent where the driver does not say.
  std::optional<GpuArch> arch;
};

struct Machine {
  std::vector<InstalledToolkit> toolkits;
  // Why the search for a vendor's stopped.
  std::map<Vendor, Error> toolkit_faults;
  std::vector<HostCompiler> compilers;
  // Those of `compilers` that nvcc would be given.
  std::vector<HostCompiler> nvcc_compilers;
  std::vector<Interpreter> pythons;
  std::vector<FoundProgram> container_engines;
  std::vector<FoundGpu> gpus;
  // NVIDIA's, such as "580.65.06"; empty if there is none.
  std::string driver;
};

// Only `gpus` and `driver`.
Machine survey_gpus(const Host& host);
Machine survey_machine(const Host& host);

// The AMD or Hygon GPUs in the kernel's topology folder, /sys/class/kfd/kfd/topology/nodes.
std::vector<FoundGpu> read_kfd_gpus(const fs::path& nodes);

}  // namespace kw
