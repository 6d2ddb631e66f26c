#include "compile/inject/injection.h"

#include "base/error.h"
#include "base/links.h"
#include "base/program.h"
#include "base/text.h"
#include "compile/drivers/compiler.h"
#include "compile/inject/shadow_toolkit.h"
#include "compile/request/settings.h"
#include "compile/schedule/scheduler.h"
#include "compile/words.h"

namespace kw {

using namespace cc;

namespace {

LauncherSettings settings_for(const InjectionRequest& request) {
  return {.store = store_folder(request.cache_dir),
          .cache_enabled = request.cache_enabled,
          .cache_limit = request.cache_limit,
          .slots = request.slots,
          .jobs = std::max(request.jobs, 1U),
          .memory = memory_for_compilers(),
          .cell = CellFolders{.launcher = request.folder,
                              .source = request.source,
                              .temp = request.temp,
                              .environment = request.environment,
                              .site_packages = request.site_packages,
                              .python_include = request.python_include,
                              .toolkit = request.toolkit_root.value_or("")}};
}

// Every compiler on PATH, since sysconfig may name any: gcc, cc or x86_64-linux-gnu-gcc.
void shim_path(const std::string& search_path, const fs::path& folder, const ShimWriter& shims) {
  make_folders(folder);
  for (const std::string& entry : split_any(search_path, ":")) {
    for (const fs::path& program : list_folder(entry)) {
      const std::string name = program.filename();
      // It would pass each compile to its server, which knows nothing of the cell.
      if (name == "sccache" && is_executable(program) && !is_file(folder / name)) {
        shims.write_in_place_of(folder / name, fs::absolute(program));
      }
      if (!(is_host_compiler_name(name) || is_one_of(name, "nvcc hipcc")) || is_file(folder / name))
        continue;
      if (const auto real = find_real_program(name, search_path)) shims.write(folder / name, *real);
    }
  }
}

// A variable such as CC="/opt/gcc/bin/gcc -pthread", which names its compiler by a path.
void shim_variable(const std::string& name, const fs::path& folder, const ShimWriter& shims,
                   Variables& variables) {
  const std::string value = variables.get(name).value_or("");
  const fs::path compiler = value.substr(0, value.find(' '));
  // Backends split these variables at spaces, and pass them to a shell.
  if (!compiler.is_absolute() || !is_host_compiler_name(compiler.filename().native()) ||
      !is_executable(compiler) || shell_quote(folder.native()) != folder.native()) {
    return;
  }
  shims.write(folder / compiler.filename(), compiler);
  // CMake looks for the rest of the toolchain beside the compiler.
  for (const fs::path& tool : list_folder(compiler.parent_path())) {
    const std::string file = tool.filename();
    if (is_one_of(file.substr(file.rfind('-') + 1), "ar ranlib nm ld strip objcopy objdump deps")) {
      make_link(tool, folder / file);
    }
  }
  variables.set(name,
                replace_all(value, compiler.native(), (folder / compiler.filename()).native()));
}

}  // namespace

void inject_launcher(const InjectionRequest& request, Variables& variables) {
  const fs::path& folder = request.folder;
  if (contains(folder.native(), ":")) {
    throw Error(format("cannot build in {}", folder), "PATH cannot hold a folder with a colon",
                "choose a work folder without one");
  }
  team_settings();  // A wrong address is reported now, not by every compile.
  remove_tree(folder);
  make_folders(request.slots);
  write_cell_settings(folder / "settings", settings_for(request));
  const ShimWriter shims(request.launcher.empty() ? own_executable() : request.launcher,
                         folder / "settings");

  shim_path(variables.get("PATH").value_or(""), folder / "bin", shims);
  variables.prepend("PATH", folder / "bin");
  for (const char* name : {"CC", "CXX"}) {
    shim_variable(name, folder / to_lower(name), shims, variables);
  }
  // For compilers that a CMake project, or its toolchain file, names by their paths.
  shims.write(folder / "launch");
  for (const char* language : {"C", "CXX", "CUDA", "HIP"}) {
    variables.set(format("CMAKE_{}_COMPILER_LAUNCHER", language), folder / "launch");
  }

  const fs::path toolkit = request.toolkit_root.value_or("");
  if (request.toolkit_root && !is_file(toolkit / "bin/nvcc") && is_file(toolkit / "bin/hipcc")) {
    // torch calls $ROCM_HOME/bin/hipcc. hipcc itself reads ROCM_PATH, which stays.
    lay_out_shadow_rocm(toolkit, folder / "rocm", shims);
    variables.set("ROCM_HOME", folder / "rocm");
  } else if (request.toolkit_root) {
    const fs::path shadow = folder / "cuda";
    lay_out_shadow_toolkit(*request.toolkit_root, shadow, shims);
    variables.prepend("PATH", shadow / "bin");
    for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"}) {
      variables.set(name, shadow);
    }
    variables.set("CUDACXX", shadow / "bin/nvcc");
    variables.unset("PYTORCH_NVCC");
  }

  // A second cache in front of ours would answer for compilers that it cannot see behind the shims.
  variables.set("TORCH_NO_COMPILER_WRAPPER", "1");
  variables.set("CCACHE_DISABLE", "1");
}

}  // namespace kw
