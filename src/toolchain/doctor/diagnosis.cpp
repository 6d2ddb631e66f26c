#include "toolchain/doctor/diagnosis.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/gpu/gpu_catalog.h"
#include "model/gpu/toolkit_table.h"
#include "toolchain/doctor/torch_libraries.h"

namespace kw {
namespace {

Finding from_error(FindingCode code, const std::string& member, const Error& error,
                   Severity at_most = Severity::error) {
  Finding finding = make_finding(code, member, error.summary(), at_most);
  if (!error.hint().empty()) finding.hint = error.hint();
  return finding;
}

void check_driver(const Machine& machine, const Toolkit& toolkit, const std::string& member,
                  Findings& findings) {
  const auto branch = parse_number(machine.driver.substr(0, machine.driver.find('.')));
  const auto needed = driver_for_cuda(toolkit.major);
  if (!toolkit.vendor.is_cuda() || !branch || !needed || *branch >= *needed) return;
  findings.push_back(make_finding("driver-too-old", member,
                                  format("{} needs driver {} or later, but this one is {}",
                                         toolkit.title(), *needed, machine.driver)));
}

void check_toolkit(const Machine& machine, const InstalledToolkit& installed, const Host& host,
                   Findings& findings) {
  const Toolkit& toolkit = installed.toolkit;
  const ToolkitFacts facts = gpu_vendor(toolkit.vendor).facts_of(installed, host);
  // A build takes the first unless it is told otherwise.
  const Severity at_most =
      &installed == &machine.toolkits.front() ? Severity::error : Severity::warning;
  if (machine.nvcc_compilers.empty()) {
    findings.push_back(make_finding("host-compiler-unfit", installed.root,
                                    "nvcc has no host compiler that runs", at_most));
    findings.back().hint = "install g++, or correct NVCC_CCBIN and CC";
  }
  for (const HostCompiler& compiler : machine.nvcc_compilers) {
    auto fault = host_compiler_fault(compiler, facts);
    if (!fault) fault = pairing_fault(compiler, installed, host);
    if (!fault) continue;
    findings.push_back(from_error("host-compiler-unfit", installed.root, *fault, at_most));
    const auto fit = std::ranges::find_if(machine.compilers, [&](const HostCompiler& other) {
      return !host_compiler_fault(other, facts) && !pairing_fault(other, installed, host);
    });
    if (fit != machine.compilers.end()) findings.back().hint += format("; {} would do", fit->path);
  }
  check_driver(machine, toolkit, installed.root, findings);

  std::set<GpuArch> seen;
  for (const FoundGpu& gpu : machine.gpus) {
    if (!gpu.arch || !gpu.arch->belongs_to(toolkit.vendor)) continue;
    if (!seen.insert(*gpu.arch).second || facts.compiles_for(*gpu.arch)) continue;
    findings.push_back(make_finding(
        "gpu-not-served", installed.root,
        format("{} cannot compile for {} ({})", toolkit.title(), gpu.name, gpu.arch->name())));
  }
}

void check_environment(Diagnosis& diagnosis, const Variables& variables) {
  const Interpreter& python = *diagnosis.environment;
  Findings& findings = diagnosis.findings;
  const InstalledPackages packages = list_packages(python.import_path);
  diagnosis.torch = find_torch(packages);
  if (!diagnosis.torch) {
    findings.push_back(make_finding("torch-missing", python.executable, "torch is not installed"));
    return;
  }
  const TorchInstallation& torch = *diagnosis.torch;
  for (const Error& fault : find_torch_faults(torch, packages, python.markers)) {
    findings.push_back(from_error("torch-install-broken", "", fault));
  }
  check_torch_libraries(torch, variables, findings);
  check_driver(diagnosis.machine, torch.toolkit, torch.site_packages / "torch", findings);

  std::vector<InstalledToolkit> toolkits = diagnosis.machine.toolkits;
  std::erase_if(toolkits,
                [](const InstalledToolkit& one) { return !one.toolkit.vendor.is_cuda(); });
  const auto fits = [&](const InstalledToolkit& one) {
    return one.toolkit.same_major(torch.toolkit);
  };
  if (torch.toolkit.vendor.is_cuda() && !toolkits.empty() && std::ranges::none_of(toolkits, fits)) {
    findings.push_back(make_finding(
        "toolkit-torch-mismatch", toolkits.front().root,
        format("it is {}, but torch {} is built for {}", toolkits.front().toolkit.title(),
               torch.version, torch.toolkit.title())));
  }
}

}  // namespace

Diagnosis diagnose(Machine machine, std::optional<Interpreter> environment, const Host& host) {
  Diagnosis diagnosis{std::move(machine), std::move(environment)};
  const Machine& found = diagnosis.machine;
  Findings& findings = diagnosis.findings;
  for (const auto& [vendor, fault] : found.toolkit_faults)
    findings.push_back(from_error("toolkit-broken", "", fault,
                                  vendor.is_cuda() ? Severity::error : Severity::warning));
  for (const InstalledToolkit& installed : found.toolkits) {
    if (installed.toolkit.vendor.is_cuda()) check_toolkit(found, installed, host, findings);
  }
  for (const Interpreter& python : found.pythons) {
    if (python.has_headers()) continue;
    findings.push_back(make_finding("python-headers-missing", python.executable,
                                    format("{} has no Python.h", python.include)));
  }
  if (diagnosis.environment) check_environment(diagnosis, host);
  sort_findings(findings);
  return diagnosis;
}

}  // namespace kw
