// Puts the compiler launcher into an unchanged project's build, and reads back what it did.
#pragma once

#include <cstdint>
#include <optional>

#include "base/file.h"
#include "base/variables.h"
#include "compile/tally.h"
#include "model/config/cache_limit.h"

namespace kw {

// All paths are absolute.
struct InjectionRequest {
  // Private to the cell, and emptied here: the shadow toolkit, the shims and the tally.
  fs::path folder;
  // The staged copy. It may be a whole repository, with the project in a subfolder.
  fs::path source;
  // The cell's TMPDIR.
  fs::path temp;
  // The prefix of the Python environment.
  fs::path environment;
  fs::path site_packages;
  fs::path python_include;
  // A CUDA toolkit with bin/nvcc, or a ROCm or DTK one with bin/hipcc.
  std::optional<fs::path> toolkit_root;
  // The whole cache folder; compiles are kept in its `compile` subfolder.
  fs::path cache_dir;
  bool cache_enabled = true;
  std::uint64_t cache_limit = default_cache_limit;
  // A folder shared by the cells of one run, which together run `jobs` compilers at a time.
  fs::path slots;
  unsigned jobs = 1;
  // The kernelwheel program that the shims start; this one by default.
  fs::path launcher;
};

// Call it last: it wraps the compilers that PATH, CC and CXX name in `variables`.
void inject_launcher(const InjectionRequest& request, Variables& variables);

}  // namespace kw
