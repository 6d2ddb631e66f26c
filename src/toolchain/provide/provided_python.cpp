#include "toolchain/provide/provided_python.h"

#include <algorithm>

#include "base/embedded.h"
#include "base/links.h"
#include "base/text.h"

namespace kw {
namespace {

// conda-forge's own packages, and torch's, need at least this.
constexpr const char* oldest_emulated_glibc = "2.28";

fs::path python_in(const fs::path& prefix, const PythonVersion& version) {
  return prefix / "bin" / format("python3.{}", version.minor);
}

void neutralise_flags(const fs::path& python, const Log& log) {
  run_logged(
      log, {python, "-B", "-c", std::string(embedded_file("src/toolchain/provide/conda_flags.py")),
            python.parent_path().parent_path()});
}

ProvideRequest request_for(const PythonVersion& version, CpuArch cpu) {
  return {
      .role = "python",
      .title = format("Python {} for {}", version, cpu_arch_name(cpu)),
      .specs = conda_specs(conda_table().at("python").at("packages"), cpu,
                           {{"version", format("3.{}", version.minor)}, {"tag", version.tag()}}),
      .cpu = cpu,
      .adaptation = "python 1"};
}

Interpreter probe(const ToolchainStore& store, const Provided& part, const PythonVersion& version) {
  return probe_interpreter(python_in(part.prefix, version),
                           isolated_from_user_packages(store.host()));
}

// qemu looks for every absolute path in this folder first, so it holds only libraries.
fs::path lay_out_root(const fs::path& prefix, CpuArch cpu) {
  fs::path root = prefix / "kernelwheel/root";
  const fs::path sysroot = prefix / format("{}-conda-linux-gnu/sysroot", cpu_arch_name(cpu));
  std::vector<fs::path> libraries = list_folder(sysroot / "lib64");
  for (const char* name : {"libstdc++.so.6", "libgcc_s.so.1", "libatomic.so.1", "libz.so.1"})
    libraries.push_back(prefix / "lib" / name);
  for (const fs::path& library : libraries) {
    for (const char* folder : {"lib", "lib64"})
      replace_link(library, root / folder / library.filename());
  }
  return root;
}

void put_behind_qemu(const fs::path& python, const fs::path& qemu, CpuArch cpu) {
  const fs::path prefix = python.parent_path().parent_path();
  const std::string emulate = format("exec {} -L {}", qemu, lay_out_root(prefix, cpu));
  const fs::path real = fs::canonical(python);
  const fs::path moved = prefix / "bin/emulated-python";
  fs::rename(real, moved);
  // Python finds its virtual environment from the name that it is called by.
  write_file(real, format("#!/bin/sh\n{} -0 \"$0\" {} \"$@\"\n", emulate, moved), 0777);
  write_file(
      prefix / "kernelwheel/emulate",
      format("#!/bin/sh\n[ \"$(head -c 2 \"$1\")\" = '#!' ] && exec \"$@\"\n{} \"$@\"\n", emulate),
      0777);
}

}  // namespace

ProvidedPython provide_python(const ToolchainStore& store, const PythonVersion& version) {
  ProvideRequest request = request_for(version, own_cpu_arch());
  request.adapt = [&](const fs::path& prefix, const Log& log) {
    neutralise_flags(python_in(prefix, version), log);
  };
  const Provided part = store.provide(request);
  return {probe(store, part, version), {part}};
}

ProvidedPython provide_emulated_python(const ToolchainStore& store, const PythonVersion& version,
                                       const PlatformTag& platform) {
  const CpuArch cpu = platform.cpu.value();
  const Provided qemu =
      store.provide({.role = "qemu",
                     .title = format("qemu for {}", cpu_arch_name(cpu)),
                     .specs = conda_specs(conda_table().at("qemu").at("packages"), cpu)});
  const fs::path program = qemu.prefix / "bin" / format("qemu-execve-{}", cpu_arch_name(cpu));

  ProvideRequest request = request_for(version, cpu);
  request.glibc = std::max(platform.libc_version, Version::parse(oldest_emulated_glibc)).str();
  std::ranges::copy(
      conda_specs(conda_table().at("python").at("emulated"), cpu, {{"glibc", request.glibc}}),
      std::back_inserter(request.specs));
  request.adaptation += format(" behind {}", program);
  request.adapt = [&](const fs::path& prefix, const Log& log) {
    put_behind_qemu(python_in(prefix, version), program, cpu);
    neutralise_flags(python_in(prefix, version), log);
  };
  const Provided part = store.provide(request);
  return {probe(store, part, version), {part, qemu}, part.prefix / "kernelwheel/emulate"};
}

}  // namespace kw
