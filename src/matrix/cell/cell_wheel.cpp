#include "matrix/cell/cell_wheel.h"

#include <algorithm>

#include "base/text.h"
#include "check/report.h"
#include "matrix/cell/cell_toolchain.h"
#include "matrix/cell/cell_variables.h"

namespace kw {
namespace {

std::vector<fs::path> library_dirs(const EquippedCell& equipped, const fs::path& project) {
  const Variables variables = configured_host(equipped.cell.settings);
  std::vector<fs::path> folders;
  for (const std::string& folder : split_any(variables.get("LD_LIBRARY_PATH").value_or(""), ":"))
    folders.push_back(project / folder);
  if (equipped.gcc) folders.push_back(equipped.gcc->lib());
  if (equipped.toolkit)
    std::ranges::copy(equipped.toolkit->library_dirs(), std::back_inserter(folders));
  return folders;
}

}  // namespace

FinishedWheel finish_cell_wheel(const CellWheel& wheel, const fs::path& project,
                                const fs::path& out_dir) {
  const EquippedCell& equipped = wheel.equipped;
  const Cell& cell = equipped.cell;
  FinishRequest request{.wheel = wheel.path,
                        .out_dir = out_dir,
                        .repair = cell.settings.repair,
                        .options = {.platform = cell.settings.platform,
                                    .exclude = cell.settings.exclude_libraries,
                                    .include = cell.settings.include_libraries,
                                    .implied_include = libraries_to_include(equipped),
                                    .site_packages = wheel.site_packages},
                        .variables = *cell.settings.host};
  if (!cell.label.empty()) request.label = cell.label;
  request.options.search.library_dirs = library_dirs(equipped, project);
  if (equipped.is_cross()) request.options.search.sysroot = equipped.gcc->sysroot();
  FinishedWheel finished = finish_wheel(request);
  for (const std::string& line : finished.report) wheel.log.note(line);
  return finished;
}

void check_cell_wheel(const CellWheel& wheel, std::vector<std::string>& warnings) {
  const Cell& cell = wheel.equipped.cell;
  const WheelReport report = check_wheel({.wheel = wheel.path,
                                          .gpu_archs = cell.gpu_archs,
                                          .gpu_archs_are_default = cell.gpu_archs_are_default,
                                          .require = cell.settings.require,
                                          .exclude_libraries = cell.settings.exclude_libraries,
                                          .site_packages = wheel.site_packages,
                                          .import_path = wheel.interpreter.import_path,
                                          .python = wheel.interpreter.executable,
                                          .variables = *cell.settings.host,
                                          .toolkit = cell.toolkit,
                                          .settings = cell.settings.check});
  wheel.log.note(render_report(report, false, false));
  std::vector<std::string> errors;
  for (const Finding& finding : report.findings) {
    const std::string text =
        format("{}{} [{}]", finding.member.empty() ? "" : finding.member + ": ", finding.message,
               finding.code);
    // An unrepaired wheel is meant to lean on this machine's libraries; the import test tries it.
    const bool is_expected = !cell.settings.repair && (finding.code == "library-missing" ||
                                                       finding.code == "libpython-linked");
    if (finding.severity == Severity::error && !is_expected) {
      errors.push_back(text);
    } else if (finding.severity != Severity::note || finding.code == "setting-unmatched") {
      wheel.log.note("warning: " + text);
      warnings.push_back(text);
    }
  }
  if (!errors.empty()) throw Error(join(errors, "\n"), {}, report.findings.front().hint);
}

}  // namespace kw
