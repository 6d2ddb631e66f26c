#include "toolchain/doctor/machine.h"

#include <algorithm>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "model/gpu/gpu_catalog.h"
#include "toolchain/vendor/gpu_vendor.h"

namespace kw {
namespace {

constexpr unsigned oldest_python = 8;
constexpr unsigned newest_python = 16;
constexpr unsigned first_free_threaded = 13;

std::vector<HostCompiler> find_compilers(const Host& host) {
  std::vector<HostCompiler> compilers = build_compilers(host);
  for (const std::string& folder : split_any(host.get("PATH").value_or(""), ":")) {
    for (const fs::path& path : list_folder(folder)) {
      const std::string name = path.filename();
      if (name != "clang++" && !matches_glob("g++-[0-9]*", name) &&
          !matches_glob("clang++-[0-9]*", name))
        continue;
      if (auto compiler = probe_host_compiler(path, host))
        compilers.push_back(std::move(*compiler));
    }
  }
  // One compiler goes by many names.
  std::set<std::pair<std::string, std::string>> seen;
  std::erase_if(compilers, [&](const HostCompiler& one) {
    return !seen.emplace(one.family, one.version).second;
  });
  return compilers;
}

std::vector<Interpreter> find_pythons(const Host& host) {
  std::vector<PythonVersion> versions;
  for (unsigned minor = oldest_python; minor <= newest_python; ++minor) {
    versions.push_back({minor, false});
    if (minor >= first_free_threaded) versions.push_back({minor, true});
  }
  std::vector<std::optional<Interpreter>> found(versions.size());
  parallel_for(versions.size(), cpu_count(),
               [&](std::size_t i) { found[i] = find_python(versions[i], host); });
  std::vector<Interpreter> pythons;
  for (auto& python : found) {
    if (python) pythons.push_back(std::move(*python));
  }
  return pythons;
}

// Only the client is asked, so that a daemon that hangs cannot hold this up.
std::vector<FoundProgram> find_container_engines(const Host& host) {
  std::vector<FoundProgram> found;
  for (const char* name : {"docker", "podman"}) {
    if (const auto path = host.find(name)) {
      found.push_back({name, first_version(host.answer_of({*path, "--version"})), *path});
    }
  }
  return found;
}

void find_nvidia_gpus(const Host& host, Machine& machine) {
  const std::string listing = host.answer_of(
      {"nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"});
  for (const std::string& line : split_lines(listing)) {
    const std::vector<std::string> fields = split(line, ',');
    if (fields.size() != 3) continue;
    machine.gpus.push_back({fields[0], GpuArch::try_parse(fields[1])});
    machine.driver = trim(fields[2]);
  }
  if (machine.driver.empty()) {
    machine.driver = first_version(try_read_file("/proc/driver/nvidia/version").value_or(""));
  }
}

}  // namespace

Machine survey_gpus(const Host& host) {
  Machine machine{.gpus = read_kfd_gpus("/sys/class/kfd/kfd/topology/nodes")};
  find_nvidia_gpus(host, machine);
  return machine;
}

Machine survey_machine(const Host& host) {
  Machine machine = survey_gpus(host);
  for (const Vendor vendor : Vendor::all()) {
    try {
      std::ranges::move(gpu_vendor(vendor).find(host), std::back_inserter(machine.toolkits));
    } catch (const Error& error) {
      machine.toolkit_faults.emplace(vendor, error);
    }
  }
  machine.compilers = find_compilers(host);
  machine.nvcc_compilers = nvcc_host_compilers(host);
  machine.pythons = find_pythons(host);
  machine.container_engines = find_container_engines(host);
  return machine;
}

std::vector<FoundGpu> read_kfd_gpus(const fs::path& nodes) {
  std::vector<FoundGpu> gpus;
  for (const fs::path& node : list_folder(nodes)) {
    for (const std::string& line : split_lines(try_read_file(node / "properties").value_or(""))) {
      std::string_view value = line;
      // Two decimal digits each for the minor version and the stepping: 90010 is gfx90a. A CPU has
      // 0.
      const std::uint64_t target =
          consume(value, "gfx_target_version ") ? parse_number(value).value_or(0) : 0;
      if (target == 0) continue;
      const GpuArch arch =
          GpuArch::parse(format("gfx{}{:x}{:x}", target / 10000, target / 100 % 100, target % 100));
      const std::vector<std::string> names = gpu_for(arch).names;
      gpus.push_back({names.empty() ? "AMD GPU" : join(names, " or "), arch});
    }
  }
  return gpus;
}

}  // namespace kw
