// Small scripts that stand where a build looks for a compiler, and start the launcher.
#pragma once

#include "base/file.h"

namespace kw::cc {

class ShimWriter {
 public:
  ShimWriter(fs::path launcher, fs::path settings)
      : launcher_(std::move(launcher)), settings_(std::move(settings)) {}

  // With no `compiler`, the shim takes one as its first argument, as CMake's launchers do.
  void write(const fs::path& shim, const fs::path& compiler = {}) const;

 private:
  fs::path launcher_;
  fs::path settings_;
};

}  // namespace kw::cc
