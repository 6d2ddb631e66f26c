#include "toolchain/provide/provided_libraries.h"

#include "base/text.h"

namespace kw {

Provided provide_libraries(const ToolchainStore& store, std::vector<std::string> specs, CpuArch cpu,
                           const std::string& glibc) {
  const std::string title = join(specs, ", ");
  if (cpu == own_cpu_arch() && !store.host().find("pkg-config")) specs.emplace_back("pkg-config");
  return store.provide({.role = "native",
                        .title = title,
                        .specs = specs,
                        .cpu = cpu,
                        .glibc = glibc,
                        .adapt = hide_compiler_runtime,
                        .adaptation = "native 1"});
}

void select_libraries(const fs::path& prefix, Variables& variables) {
  variables.prepend("CPATH", prefix / "include");
  variables.prepend("LIBRARY_PATH", prefix / "lib");
  variables.prepend("CMAKE_PREFIX_PATH", prefix);
  for (const char* folder : {"share/pkgconfig", "lib/pkgconfig"})
    variables.prepend("PKG_CONFIG_PATH", prefix / folder);
  // A cross compiler does not read LIBRARY_PATH.
  variables.set(
      "LDFLAGS",
      std::string(trim(format("{} -L{}", variables.get("LDFLAGS").value_or(""), prefix / "lib"))));
  // Last, as its packages may have brought a Python or a compiler.
  variables.set("PATH",
                format("{}:{}", variables.get("PATH").value_or("/usr/bin:/bin"), prefix / "bin"));
}

}  // namespace kw
