// The settings for where toolchains and packages come from, and for what CMake is given.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.h"

namespace kw {

// The keys' own help, in toolchain_settings.cpp, says what each means.
struct ToolchainSettings {
  // When a toolkit, a compiler or a Python is taken from conda-forge.
  enum class Provide { automatic, never, always };

  Provide provide = Provide::automatic;
  // Empty to let kernelwheel choose.
  std::string gcc;
  std::vector<std::string> toolkit_packages;
  std::vector<std::string> native_requires;
  fs::path from_record;

  // The mirrors are URLs without a final slash, and empty for the official source.
  std::string conda_channel;
  std::string pip_index;
  std::string rocm_index;
  std::string github_mirror;
  std::string yum_mirror;

  std::vector<std::string> cmake_args;
  // By the name in lower case.
  std::map<std::string, fs::path> fetch_content;
  fs::path build_dir;
  bool profile = false;
  bool share_across_torch = true;
  bool split_ptxas = true;
  // 0 leaves it to the scheduler.
  unsigned nvcc_threads = 0;
};

}  // namespace kw
