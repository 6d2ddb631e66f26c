#include "matrix/cell/cell_toolchain.h"

#include <algorithm>

#include "base/text.h"
#include "model/gpu/provider.h"
#include "toolchain/provide/provided_cuda.h"
#include "toolchain/provide/provided_libraries.h"

namespace kw {
namespace {

std::string cmake_toolchain(const EquippedCell& equipped) {
  std::string text = format(
      "set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_SYSTEM_PROCESSOR {})\n"
      "set(CMAKE_CROSSCOMPILING_EMULATOR {})\n",
      cpu_arch_name(equipped.cell.cpu), equipped.emulator);
  // Across CPUs, FindPython before CMake 4.1 asks only this script for the modules' suffix.
  const fs::path config = equipped.python.prefix / "bin/python3-config";
  for (const char* package : {"Python", "Python3"})
    text += format("set(_{}_CONFIG {} CACHE INTERNAL \"\")\n", package, config);
  return text;
}

// Plain names, so that Meson finds the launcher's shims on PATH. Meson itself runs emulated, and
// would take it that it can start that CPU's programs.
std::string meson_cross_file(const EquippedCell& equipped) {
  return format(
      "[binaries]\nc = 'gcc'\ncpp = 'g++'\ncuda = 'nvcc'\nar = 'ar'\nstrip = 'strip'\n"
      "exe_wrapper = '{1}'\n[properties]\nneeds_exe_wrapper = true\n"
      "[host_machine]\nsystem = 'linux'\ncpu_family = '{0}'\ncpu = '{0}'\nendian = 'little'\n",
      cpu_arch_name(equipped.cell.cpu), equipped.emulator);
}

void describe_other_cpu(const EquippedCell& equipped, const fs::path& folder,
                        const std::string& backend, Variables& variables, Settings& settings) {
  for (const auto& [name, program] : {std::pair("CC_FOR_BUILD", "cc"), {"CXX_FOR_BUILD", "c++"}}) {
    const auto found = find_program(program, variables.get("PATH"));
    if (found && !variables.get(name)) variables.set(name, *found);
  }
  if (!variables.get("CMAKE_TOOLCHAIN_FILE")) {
    write_file(folder / "cross.cmake", cmake_toolchain(equipped));
    variables.set("CMAKE_TOOLCHAIN_FILE", folder / "cross.cmake");
  }
  if (backend == "mesonpy") {
    write_file(folder / "cross.ini", meson_cross_file(equipped));
    auto& arguments = settings.config_settings["setup-args"];
    arguments.insert(arguments.begin(), format("--cross-file={}", folder / "cross.ini"));
  }
}

}  // namespace

void select_toolchain(const EquippedCell& equipped, const fs::path& folder,
                      const std::string& backend, Variables& variables, Settings& settings) {
  if (equipped.is_cross()) describe_other_cpu(equipped, folder, backend, variables, settings);
  if (equipped.gcc) equipped.gcc->select(variables);
  if (const fs::path cuda = equipped.provided_prefix("cuda");
      !cuda.empty() && !equipped.is_cross() && !settings.toolchains.toolkit_packages.empty()) {
    // Packages such as nccl install there, not among CUDA's own.
    variables.prepend("CPATH", cuda / "include");
    variables.prepend("LIBRARY_PATH", cuda / "lib");
    variables.prepend("CMAKE_PREFIX_PATH", cuda);
  }
  if (const fs::path native = equipped.provided_prefix("native"); !native.empty())
    select_libraries(native, variables);
}

void ask_for_small_kernels(const Cell& cell, Variables& variables) {
  if (!cell.settings.wheel.compress_kernels || !cell.toolkit.vendor.is_cuda()) return;
  const bool has_modes = std::pair(cell.toolkit.major, cell.toolkit.minor) >= std::pair(12U, 8U);
  variables.set("NVCC_APPEND_FLAGS", format("{} -Xfatbin=-compress-all{}",
                                            variables.get("NVCC_APPEND_FLAGS").value_or(""),
                                            has_modes ? " --compress-mode=size" : ""));
}

void stand_in_for_system_libraries(const EquippedCell& equipped, Variables& variables) {
  const fs::path native = equipped.provided_prefix("native");
  const Settings& settings = equipped.cell.settings;
  const auto is_left_out = [&](const fs::path& library) {
    return !settings.repair || matches_any(settings.exclude_libraries, library.filename()) ||
           std::ranges::any_of(providers_of(library.filename()), &Provider::is_fabric);
  };
  if (!native.empty() && std::ranges::any_of(list_folder(native / "lib"), is_left_out))
    variables.prepend("LD_LIBRARY_PATH", native / "lib");
}

std::vector<std::string> libraries_to_include(const EquippedCell& equipped) {
  std::vector<std::string> globs;
  // The project may have asked for the static runtime, and so require no package that has one.
  if (equipped.lacks_static_runtime && !equipped.cell.torch) globs.emplace_back("libcudart.so.*");
  return globs;
}

std::optional<ToolkitUse> toolkit_for_build(const EquippedCell& equipped, const fs::path& folder,
                                            const fs::path& site_packages) {
  if (!equipped.toolkit) return std::nullopt;
  ToolkitUse use{*equipped.toolkit, equipped.cell.gpu_archs, equipped.cell.gpu_archs_are_default};
  if (equipped.is_cross())
    lay_out_cross_toolkit(*equipped.toolkit, site_packages, use.toolkit.root = folder / "cuda");
  return use;
}

void enter_cell(cc::LauncherSettings settings, const fs::path& launcher,
                const std::optional<ToolkitUse>& use, Variables& variables) {
  if (use) settings.cell->toolkit = use->toolkit.root;
  // The toolkit's own come first on PATH.
  std::vector<std::string> hidden;
  for (const Vendor vendor : Vendor::all())
    std::ranges::copy(vendor.compiler_names(), std::back_inserter(hidden));
  for (const fs::path& own : use ? use->toolkit.compilers() : std::vector<fs::path>())
    std::erase(hidden, own.filename().native());
  const cc::ShimWriter shims = cc::inject_launcher(settings, launcher, hidden, variables);
  if (!use) return;
  const Vendor vendor = use->toolkit.toolkit.vendor;
  gpu_vendor(vendor).redirect(
      *use, settings.cell->launcher / vendor->name,
      [&](const fs::path& shim, const fs::path& compiler) { shims.write(shim, compiler); },
      variables);
}

}  // namespace kw
