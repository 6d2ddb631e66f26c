// What every hook of the backend starts from: the project, its config and the frontend's settings.
#pragma once

#include <string>
#include <vector>

#include "model/config/config.h"

namespace kw {

// Set by `kernelwheel build`, for the backend that it runs.
constexpr const char* backend_launcher_variable = "KERNELWHEEL_BACKEND_LAUNCHER";
constexpr const char* backend_config_variable = "KERNELWHEEL_BACKEND_CONFIG";
// These two are also for users.
constexpr const char* toolkit_variable = "KERNELWHEEL_TOOLKIT";
constexpr const char* build_dir_variable = "KERNELWHEEL_BUILD_DIR";

struct BackendJob {
  fs::path project;
  fs::path python;
  Host host;
  Config config;
  // A vendor or a toolkit; empty to choose one.
  std::string toolkit;
  // Empty for one in the cache folder.
  fs::path build_dir;
  bool verbose = false;

  // `settings` are PEP 517's config settings, each as NAME=VALUE.
  static BackendJob load(const fs::path& project, const fs::path& python,
                         const std::vector<std::string>& settings, const Host& host);
};

// A "kernelwheel:" line on stderr.
void tell_builder(const std::string& text);
// `kernelwheel build` picks the lines with this mark out of a cell's log, and shows them.
constexpr std::string_view backend_warning_mark = "kernelwheel: warning: ";
// For each of the key's globs that has matched nothing.
void warn_of_unmatched(const std::string& key, const std::vector<std::string>& globs);

}  // namespace kw
