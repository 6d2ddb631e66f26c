#include "compile/inject/injection.h"

#include "base/error.h"
#include "base/links.h"
#include "base/text.h"
#include "compile/drivers/compiler.h"
#include "compile/inject/hiding.h"
#include "compile/schedule/scheduler.h"
#include "compile/words.h"
#include "model/gpu/vendor.h"

namespace kw::cc {
namespace {

// Every compiler on PATH, since sysconfig may name any: gcc, cc or x86_64-linux-gnu-gcc.
void shim_path(const std::string& search_path, const std::vector<std::string>& hidden,
               const fs::path& folder, const ShimWriter& shims) {
  make_folders(folder);
  for (const std::string& entry : split_any(search_path, ":")) {
    for (const fs::path& program : list_folder(entry)) {
      const std::string name = program.filename();
      // It would pass each compile to its server, which knows nothing of the cell.
      if (name == "sccache" && is_executable(program) && !is_file(folder / name)) {
        shims.write_in_place_of(folder / name, fs::absolute(program));
      }
      if (!is_host_compiler_name(name) || std::ranges::count(hidden, name) > 0 ||
          is_file(folder / name))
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

ShimWriter inject_launcher(LauncherSettings settings, const fs::path& launcher,
                           const std::vector<std::string>& hidden, Variables& variables) {
  const fs::path& folder = settings.cell.value().launcher;
  if (contains(folder.native(), ":")) {
    throw Error(format("cannot build in {}", folder), "PATH cannot hold a folder with a colon",
                "choose a work folder without one");
  }
  team_settings(variables);  // A wrong address is reported now, not by every compile.
  remove_tree(folder);
  make_folders(settings.slots);
  settings.memory = memory_for_compilers();
  write_cell_settings(folder / "settings", settings);
  ShimWriter shims(launcher, folder / "settings");

  shim_path(variables.get("PATH").value_or(""), hidden, folder / "bin", shims);
  variables.set("PATH", path_without(hidden, variables.get("PATH").value_or(""), folder / "path"));
  variables.prepend("PATH", folder / "bin");
  for (const char* name : {"CC", "CXX"}) {
    shim_variable(name, folder / to_lower(name), shims, variables);
  }
  // For compilers that a CMake project, or its toolchain file, names by their paths.
  shims.write(folder / "launch");
  for (const char* language : {"C", "CXX", "CUDA", "HIP"}) {
    variables.set(format("CMAKE_{}_COMPILER_LAUNCHER", language), folder / "launch");
  }

  // A second cache in front of ours would answer for compilers that it cannot see behind the shims.
  variables.set("TORCH_NO_COMPILER_WRAPPER", "1");
  variables.set("CCACHE_DISABLE", "1");
  return shims;
}

}  // namespace kw::cc
