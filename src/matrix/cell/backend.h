// A project's PEP 517 backend, or the command in its place, called in a staged copy.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/log.h"
#include "model/plan/placeholders.h"
#include "model/python/project.h"

namespace kw {

struct BackendCall {
  const Project& project;
  const Settings& settings;
  // The staged project.
  fs::path folder;
  fs::path python;
  Variables variables;
  // An empty folder for the wheel; the hooks' results are kept beside it.
  fs::path wheel_folder;
  const Log& log;
  // For build-command.
  Placeholders cell_values;
  // Gets the warnings of kernelwheel's own backend, which would else stay in the log.
  std::function<void(const std::string&)> warn;
};

// What the backend needs besides the project's build requirements.
std::vector<std::string> backend_requirements(const BackendCall& call);
// Throws unless the backend leaves exactly one wheel, and that is not a pure one.
fs::path build_wheel(const BackendCall& call);

}  // namespace kw
