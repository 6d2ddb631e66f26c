#include "compile/inject/shims.h"

#include "base/links.h"
#include "base/text.h"
#include "compile/drivers/compiler.h"
#include "compile/request/settings.h"

namespace kw::cc {

// Scripts, not links to the launcher: projects find a toolkit by resolving the links of its nvcc.
std::string ShimWriter::launch(const fs::path& compiler) const {
  return format("export {}={}\nexec {} cc {} \"$@\"\n", settings_variable,
                shell_quote(settings_.native()), shell_quote(launcher_.native()),
                compiler.empty() ? "" : shell_quote(compiler.native()));
}

void ShimWriter::write(const fs::path& shim, const fs::path& compiler) const {
  write_file(shim, "#!/bin/sh\n" + launch(compiler), 0777);
  if (!compiler.empty()) make_link(compiler, shim_target_link(shim));
}

void ShimWriter::write_in_place_of(const fs::path& shim, const fs::path& launcher) const {
  const std::string others =
      "case $1 in '' | -* | rustc | */rustc) exec " + shell_quote(launcher.native());
  write_file(shim, "#!/bin/sh\n" + others + " \"$@\" ;; esac\n" + launch({}), 0777);
}

}  // namespace kw::cc
