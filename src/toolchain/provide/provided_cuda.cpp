#include "toolchain/provide/provided_cuda.h"

#include <algorithm>

#include "base/links.h"
#include "base/terminal.h"
#include "base/text.h"
#include "format/elf/elf_symbols.h"
#include "model/python/packages.h"

namespace kw {
namespace {

void link_packages(const fs::path& site_packages, const fs::path& folder) {
  for (const fs::path& package : list_folder(site_packages / "nvidia"))
    link_libraries(package / "lib", folder);
}

// No package has the driver's stub for another CPU, but its functions are the same on each.
void compile_driver_stub(const fs::path& model, const ProvidedGcc& gcc, const fs::path& folder,
                         const Log& log) {
  const FileSource file(model);
  std::string source = "enum { CUDA_ERROR_STUB_LIBRARY = 34 };\n";
  for_each_dynamic_symbol(file, read_elf(file), [&](const ElfSymbol& symbol) {
    if (symbol.defined && symbol.type == STT_FUNC && symbol.name.starts_with("cu"))
      source += format("int {}(void) {{ return CUDA_ERROR_STUB_LIBRARY; }}\n", symbol.name);
  });
  write_file(folder / "libcuda.c", source);
  run_logged(log, {gcc.bin() / "gcc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1",
                   folder / "libcuda.c", "-o", folder / "libcuda.so"});
}

// nvcc links both by default, and CUDA 12's package has only the shared runtime.
void stand_in_for_archives(const fs::path& folder) {
  if (!is_file(folder / "libcudart_static.a"))
    write_file(folder / "libcudart_static.a", format("INPUT({})\n", folder / "libcudart.so"));
  if (!is_file(folder / "libcudadevrt.a")) write_file(folder / "libcudadevrt.a", "!<arch>\n");
}

}  // namespace

Provided provide_cuda(const ToolchainStore& store, const Toolkit& toolkit, bool for_torch,
                      const std::vector<std::string>& more_packages) {
  const Value& table = conda_table().at("cuda");
  std::vector<std::string> specs =
      conda_specs(table.at("packages"), own_cpu_arch(), {{"version", toolkit.version()}});
  if (for_torch) std::ranges::copy(table.at("torch").strings(), std::back_inserter(specs));
  std::ranges::copy(more_packages, std::back_inserter(specs));
  return store.provide({.role = "cuda",
                        .title = toolkit.title(),
                        .specs = specs,
                        .adapt = hide_compiler_runtime,
                        .adaptation = "cuda 1"});
}

CudaTarget provide_cuda_target(const ToolchainStore& store, const CudaTargetRequest& request) {
  const InstalledToolkit& toolkit = request.toolkit;
  const std::string cpu = cpu_arch_name(request.gcc.cpu);
  const fs::path own = toolkit.root / "targets" / cuda_target_name(request.gcc.cpu) / "lib";
  if (request.version.empty() && is_file(own / "libcudart.so")) return {own};

  const Value* name = conda_table().at("cuda-target").find(std::to_string(toolkit.toolkit.major));
  if (name == nullptr) {
    throw Error(format("{} has no libraries for {}", toolkit.toolkit.title(), cpu),
                format("{} is missing", own), "install NVIDIA's cuda-cross-sbsa package");
  }
  const std::string requirement =
      format("{}=={}", name->string(),
             request.version.empty() ? toolkit.toolkit.version() + ".*" : request.version);
  const auto stub = toolkit.driver_stub();
  const auto fill = [&](const fs::path& folder, const Log& log) {
    print(Stream::err, format("providing the CUDA runtime for {}: {} to download from PyPI\n", cpu,
                              requirement));
    request.make_uv(log).install(request.python, {requirement, "--no-deps", "--target",
                                                  folder / "site", "--link-mode", "copy"});
    link_packages(folder / "site", folder / "lib");
    stand_in_for_archives(folder / "lib");
    if (stub) compile_driver_stub(*stub, request.gcc, folder / "lib/stubs", log);
  };
  const fs::path folder =
      store.keep("cuda-target",
                 format("1 {} {} {}", cpu, requirement, stub ? file_identity(*stub) : ""), fill);
  return {folder / "lib", list_packages({folder / "site"}).at(name->string()).version.str(),
          !fs::is_symlink(folder / "lib/libcudart_static.a")};
}

void lay_out_cross_toolkit(const InstalledToolkit& toolkit, const fs::path& site_packages,
                           const fs::path& folder) {
  // nvcc takes its toolkit from the path that it is called by, so bin cannot be one link.
  for (const fs::path& program : list_folder(toolkit.root / "bin"))
    replace_link(program, folder / "bin" / program.filename());
  replace_link(toolkit.root / "nvvm", folder / "nvvm");
  // CUDA's headers are the same for every CPU.
  const fs::path include = toolkit.root / "targets" / cuda_target_name(own_cpu_arch()) / "include";
  replace_link(is_folder(include) ? include : toolkit.root / "include", folder / "include");
  link_libraries(toolkit.target_libraries, folder / "lib64");
  link_packages(site_packages, folder / "lib64");
  replace_link("lib64", folder / "lib");
  // nvcc names the target after its host compiler, and CMake after the system.
  for (const char* target : {"aarch64-linux", "sbsa-linux", "x86_64-linux"}) {
    for (const char* name : {"include", "lib", "nvvm"})
      replace_link(fs::path("../..") / name, folder / "targets" / target / name);
  }
}

}  // namespace kw
