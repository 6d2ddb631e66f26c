#include "matrix/cell/own_backend.h"

#include "backend/job.h"
#include "base/embedded.h"
#include "base/links.h"
#include "base/program.h"
#include "base/text.h"

namespace kw {

void provide_own_backend(const Project& project, const Cell& cell, const fs::path& folder,
                         const fs::path& temp, Variables& variables) {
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
  if (!project.config_file.empty() && cell.settings.backend.declared)
    variables.set(backend_config_variable, project.config_file);
}

}  // namespace kw
