// What a Python project says about how it is built (PEP 517 and 518).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/python/requirement.h"

namespace kw {

struct Project {
  fs::path folder;
  // These defaults are the ones for a project that has only a setup.py.
  std::vector<Requirement> build_requires = {{.name = "setuptools"}, {.name = "wheel"}};
  std::string backend = "setuptools.build_meta:__legacy__";
  std::vector<std::string> backend_path;
  Specifiers requires_python;
  // Whether it asks for torch to build, or its setup.py or CMakeLists.txt uses it.
  bool uses_torch = false;
  // What pyproject.toml says that its wheel requires.
  std::vector<Requirement> dependencies;
  // Its build scripts' code, in lower case, for guesses that only change the order of work.
  std::string scripts;

  // Its build requirement on kernelwheel, which this program meets. It is not in build_requires.
  std::optional<Requirement> own_requirement;
  // The file given with --config, as an absolute path; empty if there is none.
  fs::path config_file;

  bool uses_own_backend() const { return backend == "kernelwheel.backend"; }

  // The first of its requirements that refuses that torch; nullptr if none does.
  const Requirement* requirement_against(const Version& torch) const;

  static Project load(const fs::path& folder);
};

}  // namespace kw
