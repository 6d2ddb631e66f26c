#include "matrix/cell/cell_wheel.h"

#include <algorithm>

#include "base/sha256.h"
#include "base/text.h"
#include "check/report.h"
#include "check/torch_use.h"
#include "matrix/cell/cell_toolchain.h"
#include "repair/repair.h"

namespace kw {
namespace {

std::vector<fs::path> library_dirs(const EquippedCell& equipped, const Variables& variables,
                                   const fs::path& project) {
  std::vector<fs::path> folders;
  for (const std::string& folder : split_any(variables.get("LD_LIBRARY_PATH").value_or(""), ":"))
    folders.push_back(project / folder);
  if (equipped.gcc) folders.push_back(equipped.gcc->lib());
  if (const fs::path native = equipped.provided_prefix("native"); !native.empty())
    folders.push_back(native / "lib");
  if (equipped.toolkit)
    std::ranges::copy(equipped.toolkit->library_dirs(), std::back_inserter(folders));
  return folders;
}

// Empty for a wheel whose libraries take nothing from torch.
std::string torch_pin(const fs::path& wheel, const Version& torch) {
  Findings left_to_check;
  const TorchUse use = torch_use_of(read_contents(wheel, left_to_check));
  if (use.is_bound) return format("torch=={}.*", torch.series());
  return use.oldest ? format("torch>={}", *use.oldest) : "";
}

std::vector<std::string> requirements_for(const CellWheel& wheel,
                                          std::vector<std::string>& warnings) {
  const Cell& cell = wheel.equipped.cell;
  std::vector<std::string> texts = cell.settings.wheel.add_requires;
  if (cell.torch) std::ranges::copy(cell.settings.torch_overrides, std::back_inserter(texts));
  texts = collect(fill_in_requirements(texts, cell), &Requirement::str);
  if (!cell.torch) return texts;
  if (const auto& broken = wheel.environment.broken_pins(); !broken.empty()) {
    warnings.push_back(
        format("torch {} pins {}, so no installer can meet both it and this wheel; users install "
               "the wheel "
               "after torch{}",
               *cell.torch, broken.front().name + broken.front().specifiers.str(),
               cell.settings.wheel.pin_torch ? ", and pin-torch is left out" : ""));
  } else if (cell.settings.wheel.pin_torch) {
    if (const std::string pin = torch_pin(wheel.path, *cell.torch); !pin.empty())
      texts.push_back(pin);
  }
  return texts;
}

}  // namespace

FinishedWheel finish_cell_wheel(const CellWheel& wheel, const Variables& variables,
                                const fs::path& project, const fs::path& out_dir,
                                const fs::path& debug_folder) {
  const EquippedCell& equipped = wheel.equipped;
  const Cell& cell = equipped.cell;
  std::vector<std::string> warnings;
  FinishRequest request{.wheel = wheel.path,
                        .out_dir = out_dir,
                        .requirements = requirements_for(wheel, warnings),
                        .debug_folder = debug_folder,
                        .repair = cell.settings.repair,
                        .options = {.platform = cell.settings.platform,
                                    .strip = cell.settings.wheel.strip,
                                    .exclude = cell.settings.exclude_libraries,
                                    .include = cell.settings.include_libraries,
                                    .implied_include = libraries_to_include(equipped),
                                    .site_packages = wheel.environment.site_packages()},
                        .variables = *cell.settings.host};
  if (!cell.label.empty()) request.label = cell.label;
  request.options.search.library_dirs = library_dirs(equipped, variables, project);
  if (equipped.is_cross()) request.options.search.sysroot = equipped.gcc->sysroot();
  FinishedWheel finished = finish_wheel(request);
  for (const std::string& line : finished.report) wheel.log.note(line);
  finished.warnings.insert(finished.warnings.end(), warnings.begin(), warnings.end());
  return finished;
}

FinishedWheel take_shared_wheel(const Cell& cell, const fs::path& out_dir) {
  const SharedWheel& shared = cell.shared.value();
  const fs::path copy = out_dir / shared.file;
  make_folders(out_dir);
  AtomicFile file(copy);
  if (copy_hashed(cell.settings.out / shared.cell / shared.file, file.file()).hex() !=
      shared.sha256)
    throw Error(format("the wheel of {} has changed meanwhile", shared.cell), {}, "build again");
  file.commit();
  const WheelName name = WheelName::parse(shared.file);
  FinishedWheel finished{copy, join(name.platform_tags, ".")};
  if (cell.label == shared.label) return finished;
  const std::string local = Version::parse(name.version).local();
  const std::string label = local.substr(0, local.size() - shared.label.size()) + cell.label;
  finished.path =
      retag_wheel(copy, label, WriteOptions::for_folder(out_dir, *cell.settings.host)).output;
  return finished;
}

void check_cell_wheel(const CellWheel& wheel, BuildRecord& record) {
  const Cell& cell = wheel.equipped.cell;
  const WheelReport report =
      check_wheel({.wheel = wheel.path,
                   .gpu_archs = cell.gpu_archs,
                   .gpu_archs_are_default = cell.gpu_archs_are_default,
                   .require = cell.settings.require,
                   .exclude_libraries = cell.settings.exclude_libraries,
                   .site_packages = wheel.environment.site_packages(),
                   .import_path = wheel.environment.interpreter().import_path,
                   .python = wheel.environment.interpreter().executable,
                   .variables = *cell.settings.host,
                   .toolkit = cell.toolkit,
                   .settings = cell.settings.check});
  wheel.log.note(render_report(report, false, false));
  if (report.oldest_torch) record.oldest_torch = report.oldest_torch->str();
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
    } else if (finding.severity != Severity::note || finding.code == "setting-unmatched" ||
               finding.code == "debug-info") {
      wheel.log.note("warning: " + text);
      record.warnings.push_back(text);
    }
  }
  if (!errors.empty()) throw Error(join(errors, "\n"), {}, report.findings.front().hint);
}

}  // namespace kw
