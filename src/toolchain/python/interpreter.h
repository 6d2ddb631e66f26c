// Finding CPython interpreters that really run, and what each says about itself.
#pragma once

#include <optional>
#include <vector>

#include "base/file.h"
#include "base/host.h"
#include "model/python/python_version.h"
#include "model/python/requirement.h"

namespace kw {

struct Interpreter {
  fs::path executable;
  // Outside any virtual environment.
  fs::path base_executable;
  PythonVersion version;
  fs::path prefix;
  fs::path site_packages;
  fs::path include;
  // Where it imports from, in order.
  std::vector<fs::path> import_path;
  MarkerValues markers;

  // "3.12.1".
  const std::string& full_version() const { return markers.at("python_full_version"); }
  bool has_headers() const { return is_file(include / "Python.h"); }
};

// `python` is a path, a name on PATH, or an environment's folder. Throws if it does not run.
Interpreter probe_interpreter(const fs::path& python, const Host& host);

// Looks on PATH, then where pyenv, uv and the manylinux images keep theirs. One with headers wins.
std::optional<Interpreter> find_python(const PythonVersion& version, const Host& host);
// The python3 on PATH.
std::optional<Interpreter> find_default_python(const Host& host);

// Without what would let a user's own packages into a fresh environment.
Host isolated_from_user_packages(Host host);

}  // namespace kw
