#include "release/target.h"

#include <algorithm>

#include "base/text.h"
#include "check/stack_claims.h"
#include "toolchain/doctor/machine.h"
#include "toolchain/python/torch_installation.h"

namespace kw {
namespace {

void add_gpu(const GpuArch& arch, InstallTarget& target) {
  const Gpu gpu = gpu_for(arch);
  if (std::ranges::count(target.gpus, gpu.arch, &Gpu::arch) == 0) target.gpus.push_back(gpu);
}

}  // namespace

std::optional<Version> glibc_of(const Interpreter& python, const Host& host) {
  const ProcessResult result = host.run(
      {.argv = {python.executable, "-ISc", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"}});
  std::string_view text = trim(result.out);
  return consume(text, "glibc ") ? Version::try_parse(text) : std::nullopt;
}

std::string InstallTarget::describe() const {
  std::vector<std::string> facts = {
      format("Python {}", python.version), python.markers.at("platform_machine"),
      glibc ? format("glibc {}", *glibc) : "no glibc",
      torch ? format("torch {} ({})", *torch, torch_toolkit.title()) : "no torch"};
  for (const Gpu& gpu : gpus) facts.push_back(gpu.title());
  if (gpus.empty()) facts.emplace_back("no GPU");
  if (driver != 0) facts.push_back(format("driver {}", driver));
  return join(facts, ", ");
}

InstallTarget examine_target(const fs::path& python, const std::vector<GpuArch>& gpu_archs,
                             const Host& host) {
  InstallTarget target{.python = probe_interpreter(python, host)};
  target.cpu = try_parse_cpu_arch(target.python.markers.at("platform_machine"));
  target.glibc = glibc_of(target.python, host);
  const InstalledPackages packages = list_packages(target.python.import_path);
  target.has_pip = packages.contains("pip");
  if (const auto torch = find_torch(packages)) {
    target.torch = torch->version;
    // A fork's torch names the fork only in its label.
    const auto labelled = read_label(torch->version.str()).toolkit;
    target.torch_toolkit =
        labelled && !labelled->vendor->fork_of.empty() ? *labelled : torch->toolkit;
  }
  for (const GpuArch& arch : gpu_archs) add_gpu(arch, target);
  if (!gpu_archs.empty()) return target;

  const Machine machine = survey_gpus(host);
  for (const FoundGpu& gpu : machine.gpus) {
    if (!gpu.arch) {
      throw Error(format("the driver does not tell the architecture of {}", gpu.name), {},
                  "name it with --gpu-arch");
    }
    add_gpu(*gpu.arch, target);
  }
  target.driver = driver_branch(machine.driver).value_or(0);
  return target;
}

unsigned parse_driver_branch(std::string_view version) {
  if (const auto branch = driver_branch(version)) return *branch;
  throw Error::usage(format("\"{}\" is not a driver's version", version), {},
                     "write it like 580 or 580.65.06");
}

std::optional<unsigned> driver_branch(std::string_view version) {
  const auto branch = parse_number(trim(version.substr(0, version.find('.'))));
  if (!branch || *branch < 100 || *branch > 9999) return std::nullopt;
  return static_cast<unsigned>(*branch);
}

}  // namespace kw
