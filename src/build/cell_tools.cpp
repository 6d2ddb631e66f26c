#include "build/cell_tools.h"

#include <map>

#include "base/parallel.h"
#include "base/text.h"
#include "build/cell_variables.h"
#include "toolchain/uv.h"

namespace kw {
namespace {

void require_buildable_here(const Cell& cell) {
  if (cell.cpu != own_cpu_arch()) {
    throw Error(format("this machine is {}", cpu_arch_name(own_cpu_arch())), {},
                format("use --cpu-arch {} here, and build the other cells on their own CPU",
                       cpu_arch_name(own_cpu_arch())));
  }
  if (cell.toolkit.vendor != Vendor::cuda && cell.toolkit.vendor != Vendor::cpu) {
    throw Error(format("kernelwheel can plan {} cells, but builds only CUDA and CPU ones",
                       cell.toolkit.title()),
                {}, "leave them out with --toolkit or an override");
  }
}

InstalledToolkit choose_toolkit(const Toolkit& wanted, const Variables& variables) {
  std::vector<std::string> others;
  for (const InstalledToolkit& installed : find_cuda_toolkits(variables)) {
    if (installed.toolkit == wanted) return installed;
    others.push_back(format("{} in {}", installed.toolkit.title(), installed.root));
  }
  throw Error(format("{} is not installed (found: {})", wanted.title(),
                     others.empty() ? "none" : join(others, ", ")),
              {}, "install it and set CUDA_HOME, or choose another with --cuda");
}

void find_compilers(EquippedCell& equipped, const Variables& variables) {
  equipped.compilers = build_compilers(variables);
  if (equipped.cell.toolkit.vendor != Vendor::cuda) return;
  equipped.toolkit = choose_toolkit(equipped.cell.toolkit, variables);
  const std::vector<HostCompiler> hosts = nvcc_host_compilers(variables);
  if (hosts.empty())
    throw Error("nvcc has no host compiler", "gcc is not on PATH",
                "install g++, or set NVCC_CCBIN");
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (contains(variables.get(name).value_or(""), "-allow-unsupported-compiler")) return;
  }
  for (const HostCompiler& host : hosts) {
    if (const auto fault = host_compiler_fault(host, equipped.cell.toolkit)) throw Error(*fault);
  }
}

// Looked up side by side, as a pyenv shim takes a tenth of a second to answer.
std::vector<std::optional<Interpreter>> find_pythons(const std::vector<Cell>& cells) {
  std::map<std::pair<PythonVersion, fs::path>, std::size_t> first_cell;
  for (std::size_t i = 0; i < cells.size(); ++i)
    first_cell.emplace(std::pair(cells[i].python, cells[i].environment), i);
  const auto first_like = [&](std::size_t i) {
    return first_cell.at({cells[i].python, cells[i].environment});
  };
  std::vector<std::optional<Interpreter>> pythons(cells.size());
  parallel_for(cells.size(), 8, [&](std::size_t i) {
    if (first_like(i) != i) return;
    const Variables variables = configured_variables(cells[i].settings);
    pythons[i] = cells[i].environment.empty() ? find_python(cells[i].python, variables)
                                              : probe_interpreter(cells[i].environment, variables);
  });
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (first_like(i) != i) pythons[i] = pythons[first_like(i)];
  }
  return pythons;
}

Error missing_python(const PythonVersion& python) {
  return Error(format("Python {} is not installed", python),
               format("no working python{} is on PATH, or among pyenv's and uv's", python),
               format("install it (`uv python install {}`), or use --skip-missing-python", python));
}

}  // namespace

std::vector<EquippedCell> equip_cells(const std::vector<Cell>& cells,
                                      std::vector<LeftOut>& skipped) {
  const auto pythons = find_pythons(cells);
  std::vector<EquippedCell> result;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Cell& cell = cells[i];
    if (!pythons[i] && cell.settings.skip_missing_python) {
      skipped.push_back({cell.name(), missing_python(cell.python).what()});
      continue;
    }
    try {
      require_buildable_here(cell);
      if (!pythons[i]) throw missing_python(cell.python);
      const Variables variables = configured_variables(cell.settings);
      EquippedCell equipped{.cell = cell, .python = *pythons[i]};
      const EquippedCell* last = result.empty() ? nullptr : &result.back();
      if (last != nullptr && last->cell.toolkit == cell.toolkit &&
          last->cell.settings.environment == cell.settings.environment) {
        equipped.toolkit = last->toolkit;
        equipped.compilers = last->compilers;
      } else {
        find_compilers(equipped, variables);
      }
      if (cell.environment.empty()) equipped.uv = find_uv(variables);
      result.push_back(std::move(equipped));
    } catch (const Error& error) {
      throw error.within(format("{} cannot be built", cell.name()));
    }
  }
  if (result.empty())
    throw Error("there is no cell to build", "none of the Pythons is installed",
                "install one of them");
  return result;
}

}  // namespace kw
