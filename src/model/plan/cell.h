// One wheel of the matrix: a Python, a torch, a toolkit and a CPU, with its settings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/config/settings.h"

namespace kw {

// A wheel that another cell has built.
struct SharedWheel {
  std::string cell;
  std::string label;
  std::string file;
  std::string sha256;
};

struct Cell {
  PythonVersion python;
  std::optional<Version> torch;
  Toolkit toolkit;
  CpuArch cpu = CpuArch::x86_64;

  // The interpreter of an existing environment to build in; empty to make one.
  fs::path environment;
  // Where torch comes from; empty for the default index.
  std::string torch_index;
  std::vector<GpuArch> gpu_archs;
  bool gpu_archs_are_default = false;
  std::string label;
  Settings settings;
  // Whether its wheel works with later torch releases too, so that its variant names none.
  bool any_torch = false;
  // Whether torch's own build helper, with its limits, is likely to compile it.
  bool uses_cpp_extension = false;
  // Whether the matrix has another torch for its toolkit, with which it shares compiles.
  bool shares_torch = false;
  // The cells that are not built, as this one's wheel serves them. It is tested in each.
  std::vector<Cell> also_serves;
  // What it takes instead of building, once that has turned out to serve it.
  std::optional<SharedWheel> shared;

  // Only its axes. Throws unless it is a cell's name.
  static Cell named(const std::string& name);

  // "cp312-torch2.11.0-cu130-x86_64".
  std::string name() const;
  // "cu130torch2.11", whatever the label is.
  std::string variant() const;
  std::vector<std::string> served_names() const;
};

}  // namespace kw
