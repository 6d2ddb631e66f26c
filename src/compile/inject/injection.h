// Puts the compiler launcher into an unchanged project's build.
#pragma once

#include "compile/inject/shims.h"
#include "compile/request/settings.h"

namespace kw::cc {

// `settings` has the cell's folders, as absolute paths, and `launcher` is the kernelwheel that the
// shims start. Call it last: it wraps the compilers that PATH, CC and CXX name in `variables`. The
// result writes further shims, for a shadow toolkit. The programs of `hidden` leave PATH.
ShimWriter inject_launcher(LauncherSettings settings, const fs::path& launcher,
                           const std::vector<std::string>& hidden, Variables& variables);

}  // namespace kw::cc
