#include "matrix/record/inputs.h"

#include <algorithm>

#include "base/sha256.h"
#include "base/text.h"
#include "base/user_tables.h"
#include "matrix/cell/cell_variables.h"
#include "model/python/packages.h"

namespace kw {
namespace {

// A build script may read any variable, so all count, except those that describe the terminal or
// the login, or say only where and how fast the work is done.
bool is_incidental(const std::string& name) {
  static const std::vector<std::string> globs = split_list(
      "_ PWD OLDPWD SHLVL HOSTNAME MAIL PS[1-4] PROMPT_COMMAND TERM TERM_* COLORTERM COLUMNS LINES "
      "NO_COLOR LS_COLORS GPG_TTY DISPLAY WAYLAND_DISPLAY WINDOW WINDOWID XAUTHORITY XDG_SESSION_* "
      "XDG_RUNTIME_DIR DBUS_* SSH_* TMUX* STY VSCODE_* GNOME_TERMINAL_* KITTY_* ITERM_* WT_SESSION "
      "INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID SLURM_* SLURMD_* SRUN_* SBATCH_* "
      "PYTEST_CURRENT_TEST MAX_JOBS NVCC_THREADS CMAKE_BUILD_PARALLEL_LEVEL TMPDIR UV_CACHE_DIR "
      "CONDA_PKGS_DIRS KERNELWHEEL_CACHE_* KERNELWHEEL_NO_CACHE AWS_ACCESS_KEY_ID "
      "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN");
  return matches_any(globs, name);
}

std::string identities(const std::vector<fs::path>& files) {
  std::string text;
  for (const fs::path& file : files) text += file_identity(file) + "\n";
  return text;
}

std::string describe_toolkit(const InstalledToolkit& toolkit) {
  std::vector<fs::path> files = list_folder(toolkit.root / "bin");
  files.insert(files.end(), {toolkit.root / "nvvm/bin/cicc", toolkit.root / "include"});
  return toolkit.full_version + identities(files) + identities(toolkit.library_dirs());
}

}  // namespace

Inputs variable_digests(const Cell& cell) {
  Inputs digests;
  for (const auto& [name, value] : configured_host(cell)) {
    if (!is_incidental(name)) digests[name] = sha256(value).hex();
  }
  return digests;
}

Inputs gather_inputs(const EquippedCell& equipped, const Config& config,
                     const std::string& source_digest) {
  const Cell& cell = equipped.cell;
  static const std::string program = sha256_file("/proc/self/exe").hex();
  Inputs inputs;
  inputs["settings"] =
      config.describe(cell.name()) + cell.torch_index + (cell.shares_torch ? " shared" : "");
  inputs["python"] =
      equipped.python.full_version() + file_identity(equipped.python.base_executable);
  if (equipped.toolkit) inputs["toolkit"] = describe_toolkit(*equipped.toolkit);
  if (!cell.environment.empty()) {
    inputs["packages"] =
        cell.environment.native() + describe_packages(list_packages(equipped.python.import_path));
  }
  for (const Provided& part : equipped.provided) inputs["toolchain"] += part.prefix.native();
  if (const auto tables = cell.settings.host->get(tables_variable))
    inputs["tables"] = try_read_file(*tables).value_or("");
  if (cell.shared) inputs["shared wheel"] = cell.shared->sha256;
  if (equipped.earlier) inputs["pins"] = join(equipped.earlier->constraints(), "\n");
  for (const EquippedCell& served : equipped.served)
    inputs["served cells"] += served.cell.name() + served.cell.environment.native();
  for (const HostCompiler& compiler : equipped.compilers)
    inputs["compilers"] += compiler.version + file_identity(compiler.path);
  for (const auto& [name, digest] : variable_digests(cell))
    inputs["variables"] += format("{}={}\n", name, digest);
  // These change whenever the system's headers or libraries are installed or upgraded.
  inputs["system"] = identities({"/etc/ld.so.cache", "/var/lib/dpkg/status",
                                 "/var/lib/rpm/Packages", "/var/lib/rpm/rpmdb.sqlite"});
  for (auto& [name, text] : inputs) text = sha256(text).hex();
  inputs["source"] = source_digest;
  inputs["kernelwheel"] = program;
  return inputs;
}

std::vector<std::string> changed_inputs(const Inputs& before, const Inputs& now) {
  Inputs differing;
  std::ranges::set_symmetric_difference(before, now, std::inserter(differing, differing.end()));
  std::vector<std::string> names;
  for (const auto& [name, digest] : differing) names.push_back(name);
  return names;
}

}  // namespace kw
