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
  // Takes the compiles that a project hands to `launcher`, and leaves it the rest.
  void write_in_place_of(const fs::path& shim, const fs::path& launcher) const;

 private:
  std::string launch(const fs::path& compiler) const;

  fs::path launcher_;
  fs::path settings_;
};

}  // namespace kw::cc
