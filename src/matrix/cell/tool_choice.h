// Decides, tool by tool, whether a cell uses this machine's or a provided one.
#pragma once

#include <map>
#include <optional>

#include "matrix/cell/cell_tools.h"

namespace kw {

// What was found on this machine, by the `environment` setting that it was looked for with.
struct HostTools {
  using Environment = std::map<std::string, std::string>;

  struct Compilers {
    std::vector<HostCompiler> all;
    std::vector<HostCompiler> of_nvcc;
  };

  // Also by the PATH.
  std::map<std::tuple<Environment, Vendor, std::string>, std::vector<InstalledToolkit>> toolkits;
  // Of a host compiler with a toolkit.
  std::map<std::tuple<Environment, fs::path, fs::path>, std::optional<Error>> trials;
  std::map<Environment, Compilers> compilers;
  // Nothing is to be compiled.
  bool only_python = false;
};

// Fills in the cell's tools. `python` is this machine's, if it has the cell's.
void choose_tools(EquippedCell& equipped, const std::optional<Interpreter>& python,
                  HostTools& found);

}  // namespace kw
