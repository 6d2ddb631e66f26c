#include "toolchain/provide/provided_gcc.h"

#include <algorithm>

#include "base/links.h"
#include "base/text.h"
#include "format/elf/elf_symbols.h"
#include "format/elf/static_archive.h"
#include "model/gpu/toolkit_table.h"

namespace kw {
namespace {

// From GCC 13, <iostream> only names this symbol, and leaves it to libstdc++.so to make the
// standard streams. An older one makes them only when asked.
constexpr const char* stream_starter_symbol = "_ZSt21ios_base_library_initv";
constexpr const char* stream_starter = R"(#include <ios>
namespace std { __attribute__((visibility("hidden"))) void ios_base_library_init() {} }
static std::ios_base::Init streams __attribute__((init_priority(101)));
)";

std::string triplet_of(CpuArch cpu) {
  return cpu_arch_name(cpu) + "-conda-linux-gnu";
}

std::string ask(const ProvidedGcc& gcc, const std::string& option) {
  const ProcessResult result =
      run_process({.argv = {gcc.bin() / "g++", option}, .variables = Variables()});
  if (!result.ok()) throw Error(format("g++ {} failed", option), std::string(trim(result.err)));
  return result.out;
}

// The file that GCC links, which is not always the one in the prefix's own lib.
fs::path file_of(const ProvidedGcc& gcc, const std::string& name) {
  return fs::weakly_canonical(trim(ask(gcc, "-print-file-name=" + name)));
}

void link_programs(const ProvidedGcc& gcc) {
  for (const fs::path& program : list_folder(gcc.part.prefix / "bin")) {
    const std::string file = program.filename();
    std::string_view name = file;
    if (!consume(name, triplet_of(gcc.cpu) + "-") || !is_executable(program)) continue;
    replace_link(program, gcc.bin() / name);
    // Debian's Python names its compiler so.
    replace_link(program, gcc.bin() / format("{}-linux-gnu-{}", cpu_arch_name(gcc.cpu), name));
  }
}

std::set<std::string, std::less<>> symbols_within(const Policy& policy, const fs::path& library) {
  const FileSource file(library);
  std::set<std::string, std::less<>> allowed;
  std::set<std::string> too_new = {stream_starter_symbol};
  for_each_dynamic_symbol(file, read_elf(file), [&](const ElfSymbol& symbol) {
    if (!symbol.defined) return;
    if (policy.allows_version(std::string(symbol.version))) {
      allowed.emplace(symbol.name);
    } else {
      too_new.emplace(symbol.name);
    }
  });
  // Of a symbol with several versions, the linker would take the newest.
  for (const std::string& name : too_new) allowed.erase(name);
  return allowed;
}

// As in Red Hat's GCC toolsets, which the manylinux images use: what the policy's libstdc++.so has
// comes from there, and only the rest is linked in. A whole static libstdc++ would be a second
// one beside torch's, with locales and streams that the two cannot hand to each other.
void split_runtime(const ProvidedGcc& gcc, const Policy& policy, const Log& log) {
  const fs::path shared = file_of(gcc, "libstdc++.so");
  const fs::path newer = gcc.lib() / "libstdc++_nonshared.a";
  auto imported = symbols_within(policy, shared);
  imported.emplace(stream_starter_symbol);
  write_file(newer, with_symbols_imported(read_file(file_of(gcc, "libstdc++.a")), imported));
  const fs::path starter = gcc.lib() / "start_streams.o";
  write_file(gcc.lib() / "start_streams.cpp", stream_starter);
  run_logged(log, {gcc.bin() / "g++", "-O2", "-fPIC", "-c", gcc.lib() / "start_streams.cpp", "-o",
                   starter});
  run_logged(log, {gcc.bin() / "ar", "rsD", newer, starter});
  write_file(gcc.lib() / "libstdc++.so", format("INPUT({} {})\n", newer, shared));
  // libgcc.a has the arithmetic that newer libgcc_s.so added, and not the unwinder.
  write_file(gcc.lib() / "libgcc_s.so",
             format("GROUP({} {})\n", file_of(gcc, "libgcc.a"), file_of(gcc, "libgcc_s.so.1")));
  if (const fs::path openmp = file_of(gcc, "libgomp.so"); is_file(openmp)) {
    for (const char* name : {"libgomp.so", "libgomp.so.1"}) replace_link(openmp, gcc.lib() / name);
  }
}

// conda's run path goes. Our folders come before any -L of the build, which may name this
// machine's /usr/lib or another conda prefix.
void rewrite_specs(const ProvidedGcc& gcc) {
  const fs::path file = file_of(gcc, "libgcc.a").parent_path() / "specs";
  std::string specs = is_file(file) ? read_file(file) : ask(gcc, "-dumpspecs");
  specs = replace_all(specs, format("-rpath {}", gcc.part.prefix / "lib"), "");
  write_file(file, format("{}\n\n*link:\n+ -L{} -L{} -L{}\n\n", trim(specs), gcc.lib(),
                          gcc.sysroot() / "lib64", gcc.sysroot() / "usr/lib64"));
}

void adapt(const ProvidedGcc& gcc, const Policy& policy, const Log& log) {
  link_programs(gcc);
  split_runtime(gcc, policy, log);
  rewrite_specs(gcc);
  // Debian's pyconfig.h includes <x86_64-linux-gnu/python3.N/pyconfig.h>. The folder above has
  // this machine's glibc headers, which must stay out.
  for (unsigned minor = 8; minor < 30; ++minor) {
    const std::string folder =
        format("usr/include/{}-linux-gnu/python3.{}", cpu_arch_name(gcc.cpu), minor);
    replace_link("/" + folder, gcc.sysroot() / folder);
  }
}

std::string without_ccbin(const std::string& flags) {
  std::vector<std::string> kept;
  bool is_value = false;
  for (const std::string& word : split_any(flags, " ")) {
    const std::string option = split(word, '=')[0];
    const bool names_compiler = option == "-ccbin" || option == "--compiler-bindir";
    if (!names_compiler && !is_value) kept.push_back(word);
    is_value = names_compiler && option == word;
  }
  return join(kept, " ");
}

}  // namespace

fs::path ProvidedGcc::sysroot() const {
  return part.prefix / triplet_of(cpu) / "sysroot";
}

void ProvidedGcc::select(Variables& variables) const {
  variables.prepend("PATH", bin());
  variables.set("CC", bin() / "gcc");
  variables.set("CXX", bin() / "g++");
  for (const char* name : {"NVCC_CCBIN", "CUDAHOSTCXX"}) variables.set(name, bin() / "g++");
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (const auto flags = variables.get(name)) variables.set(name, without_ccbin(*flags));
  }
  // Where FindCUDAToolkit then finds librt.
  variables.prepend("CMAKE_LIBRARY_PATH", sysroot() / "usr/lib64");
}

const Policy& provided_policy(const std::optional<std::string>& platform, CpuArch cpu) {
  PlatformTag tag =
      PlatformTag::try_parse(platform.value_or(conda_table().at("gcc").at("platform").string()))
          .value();
  tag.cpu = cpu;
  if (tag.libc != Libc::glibc) {
    throw Error(format("conda-forge has no toolchain for {}", tag), {},
                "build in a container that has musl");
  }
  return *policy_within(tag);
}

ProvidedGcc provide_gcc(const ToolchainStore& store, const Policy& policy, unsigned limit,
                        const std::string& version) {
  const Value& table = conda_table().at("gcc");
  const unsigned newest = std::min(limit, table.at("newest").number());
  const CpuArch cpu = policy.tag.cpu.value();
  const std::string wanted = version.empty() ? format("<{}", newest + 1) : version + ".*";
  return {
      store.provide(
          {.role = "gcc",
           .title = format("GCC for {}", policy.tag),
           .specs = conda_specs(table.at("packages"), cpu,
                                {{"version", wanted}, {"glibc", policy.tag.libc_version.str()}}),
           .adapt = [&](const fs::path& prefix,
                        const Log& log) { adapt({{.prefix = prefix}, cpu}, policy, log); },
           .adaptation = format("gcc 1 {}", policy.tag)}),
      cpu};
}

}  // namespace kw
