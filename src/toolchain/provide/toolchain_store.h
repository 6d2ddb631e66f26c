// The toolchains that kernelwheel provides, each made once and kept in the cache folder.
//
// Format 1 of the folder `toolchains`:
//   ROLE-DIGEST/       one part; the digest is of its packages, its adaptation and its own path
//   ROLE-DIGEST/kernelwheel-complete
//                      written last. conda's packages hold their own path, so a part cannot be
//                      renamed into place; one without this file is made anew. Its time is that
//                      of the part's last use
//   solutions/DIGEST   what a request resolved to, a CondaPackage a line. It is never solved again
//   packages/          the installer's downloads
//   lock, ROLE.log     held while anything is installed; the output of the latest installation
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/config/settings.h"
#include "toolchain/provide/conda.h"

namespace kw {

// A part of a toolchain, as it lies in the store.
struct Provided {
  // "cuda", "gcc", "python", "qemu", "cuda-target" or "native".
  std::string role;
  fs::path prefix;
  std::vector<CondaPackage> packages;
};

// The packages that each role must have, from an earlier build's record.
using ToolchainPins = std::map<std::string, std::vector<CondaPackage>>;

struct ProvideRequest {
  std::string role;
  // For messages: "CUDA 12.8".
  std::string title;
  std::vector<std::string> specs;
  CpuArch cpu = own_cpu_arch();
  // The version that the packages run on; this machine's by default.
  std::string glibc;
  // Changes the fresh prefix. It must replace files, not write into them: they are hard links.
  std::function<void(const fs::path& prefix, const Log& log)> adapt;
  // Differs whenever `adapt` would do something else.
  std::string adaptation;
};

class ToolchainStore {
 public:
  ToolchainStore(const Settings& settings, Host host, ToolchainPins pins);

  const Host& host() const { return source_.host; }
  bool is_pinned(const std::string& role) const { return pins_.contains(role); }

  // Says on stderr what it downloads. A part that is there needs no network and no installer.
  Provided provide(const ProvideRequest& request) const;

  // A folder that `fill` makes once for each `key`, under the same rules.
  fs::path keep(const std::string& role, const std::string& key,
                const std::function<void(const fs::path& folder, const Log& log)>& fill) const;

 private:
  FileLock lock() const;
  std::vector<CondaPackage> resolve(const ProvideRequest& request, const std::string& glibc) const;

  fs::path folder_;
  CondaSource source_;
  ToolchainPins pins_;
};

// An adaptation. A part's programs need conda's C++ runtime, but a build that is given -L for the
// part must link its compiler's own.
void hide_compiler_runtime(const fs::path& prefix, const Log& log);

// Runs a step of an adaptation, and throws with its output if it fails.
void run_logged(const Log& log, const std::vector<std::string>& argv);

// The parts, and the installer's downloads.
std::vector<fs::path> stored_toolchains(const fs::path& cache_dir);
void remove_toolchain(const fs::path& part);

}  // namespace kw
