#include "compile/shims.h"

#include "base/links.h"
#include "base/text.h"
#include "compile/compiler.h"
#include "compile/settings.h"

namespace kw::cc {

// Scripts, not links to the launcher: projects find a toolkit by resolving the links of its nvcc.
void ShimWriter::write(const fs::path& shim, const fs::path& compiler) const {
  write_file(shim,
             format("#!/bin/sh\nexport {}={}\nexec {} cc {} \"$@\"\n", settings_variable,
                    shell_quote(settings_.native()), shell_quote(launcher_.native()),
                    compiler.empty() ? "" : shell_quote(compiler.native())),
             0777);
  if (!compiler.empty()) make_link(compiler, shim_target_link(shim));
}

}  // namespace kw::cc
