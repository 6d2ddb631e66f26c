// A virtual environment that uv makes for one cell, and that is kept while its inputs hold.
//
// Format 1 of the file `kernelwheel-state` inside it is three lines: digests of the request, of
// the requirements that the backend added, and of the installed packages. The file is absent while
// the environment changes, and an environment without a matching one is made anew.
#pragma once

#include <functional>
#include <optional>

#include "model/python/packages.h"
#include "toolchain/python/interpreter.h"
#include "toolchain/python/uv.h"

namespace kw {

struct EnvironmentRequest {
  fs::path folder;
  Interpreter base;
  std::optional<Version> torch;
  // Empty for the default index.
  std::string torch_index;
  std::vector<std::string> requirements;
  // Versions that any package must have, if it is installed: "setuptools==80.9.0".
  std::vector<std::string> constraints;
  // Are installed, whatever other packages ask of those.
  std::vector<std::string> overrides;
  // The interpreter is one of another CPU.
  bool is_emulated = false;
};

class Environment {
 public:
  // Reuses the folder if it can. The caller holds a lock on it.
  Environment(EnvironmentRequest request, const Uv& uv);

  const Interpreter& interpreter() const { return interpreter_; }
  bool was_reused() const { return was_reused_; }

  // What the backend asks for on top of the request. Does nothing if it asked for the same before.
  void add_backend_requirements(const std::vector<std::string>& requirements);

  // Installs a wheel with its dependencies, runs `use`, then takes out all that was added. The
  // wheel is unpacked in `scratch`, or uv's cache would keep a copy of each one ever built.
  void with_wheel_installed(const fs::path& wheel, const std::vector<std::string>& also,
                            const fs::path& scratch, const std::function<void()>& use);

 private:
  void make();
  void install_around_torch(std::vector<std::string> arguments) const;
  std::vector<std::string> constrained(std::vector<std::string> arguments) const;
  void take_programs_for_this_cpu() const;
  InstalledPackages packages() const;
  void save_state() const;

  EnvironmentRequest request_;
  const Uv& uv_;
  fs::path state_file_;
  std::string request_digest_;
  std::string additions_digest_;
  Interpreter interpreter_;
  bool was_reused_ = false;
};

}  // namespace kw
