#include "matrix/cell/own_backend.h"

#include "backend/job.h"
#include "base/embedded.h"
#include "base/links.h"
#include "base/program.h"
#include "base/text.h"
#include "toolchain/vendor/vendor.h"

namespace kw {

Variables with_vendor_toolkit(const EquippedCell& equipped, Variables variables) {
  const Cell& cell = equipped.cell;
  if (!equipped.toolkit || cell.toolkit.vendor == Vendor::cuda) return variables;
  const GpuVendor& vendor = *find_gpu_vendor(cell.toolkit.vendor);
  vendor.select(*equipped.toolkit, variables);
  variables.set(vendor.names().arch_variable, join(cell.gpu_archs, ";"));
  if (equipped.toolkit->root == "/usr") return variables;
  // No wheel bundles their libraries, so their users have these on the loader's path.
  for (const fs::path& folder : equipped.toolkit->library_dirs())
    variables.prepend("LD_LIBRARY_PATH", folder);
  return variables;
}

void provide_own_backend(const Project& project, const fs::path& config_file, const Cell& cell,
                         const fs::path& folder, const fs::path& temp, Variables& variables) {
  if (!project.own_requirement && !project.uses_own_backend()) return;
  // As `pip install --target` would lay it out.
  for (const EmbeddedFile& file : embedded_files()) {
    std::string_view name = file.name;
    if (consume(name, "python/")) write_file(folder / name, file.text);
  }
  make_link(own_executable(), folder / "bin/kernelwheel");
  variables.prepend("PYTHONPATH", folder);

  variables.set(toolkit_variable, cell.toolkit.str());
  if (!variables.get(build_dir_variable)) variables.set(build_dir_variable, temp / "build");
  // The script that runs `kernelwheel cc` with this cell's settings.
  variables.set(backend_launcher_variable, variables.get("CMAKE_CXX_COMPILER_LAUNCHER").value());
  if (!config_file.empty() && cell.settings.backend.declared)
    variables.set(backend_config_variable, config_file);
}

}  // namespace kw
