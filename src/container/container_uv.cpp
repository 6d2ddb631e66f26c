#include "container/container_uv.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/elf/elf.h"
#include "model/python/version.h"
#include "toolchain/python/interpreter.h"
#include "toolchain/python/uv.h"

namespace kw {
namespace {

// PyPI's builds are. A version manager's shim is not, nor is a distribution's own build.
bool is_portable(const fs::path& program, CpuArch cpu) {
  const FileSource source(program);
  const auto identity = identify_elf(source);
  if (!identity || identity->machine != elf_machine(cpu)) return false;
  const ElfFile elf = read_elf(source);
  const auto is_everywhere = [](const std::string& library) {
    return std::ranges::count(split_list("libc libm libdl librt libpthread libutil libgcc_s"),
                              split(library, '.')[0]) > 0 ||
           library.starts_with("ld-linux");
  };
  const auto is_too_new = [](const ElfVersionNeed& need) {
    std::string_view name = need.version;
    if (!consume(name, "GLIBC_")) return false;
    const auto version = Version::try_parse(name);
    return !version || *version > Version::parse("2.28");
  };
  return elf.interpreter.value_or("/lib").starts_with("/lib") &&
         std::ranges::all_of(elf.needed, is_everywhere) &&
         std::ranges::none_of(elf.version_needs, is_too_new);
}

}  // namespace

fs::path uv_for_container(CpuArch cpu, const fs::path& folder, const Host& host, const Log& log) {
  const fs::path own = find_uv(host);
  if (is_portable(own, cpu)) return fs::canonical(own);

  const Uv uv(own, host, {}, folder.parent_path(), log);
  const std::string version = uv.version();
  const fs::path installed = folder / format("uv-{}-{}", version, cpu_arch_name(cpu));
  const FileLock lock = FileLock::acquire(installed.native() + ".lock");
  if (is_executable(installed)) return installed;
  const auto python = find_default_python(host);
  const TempDir scratch(folder);
  try {
    if (!python) throw Error("there is no python3 on PATH to install it with");
    uv.install(
        python->executable,
        {"--target", scratch.path(), "--only-binary=:all:", "--link-mode=copy",
         format("--python-platform={}-manylinux_2_28", cpu_arch_name(cpu)), "uv==" + version});
  } catch (const Error& error) {
    throw error.within(format("the container needs a uv for {}", cpu_arch_name(cpu)));
  }
  fs::rename(scratch.path() / "bin/uv", installed);
  return installed;
}

}  // namespace kw
