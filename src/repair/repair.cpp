#include "repair/repair.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/wheel/install_path.h"
#include "model/merged_wheel.h"
#include "repair/apply.h"
#include "repair/debug_files.h"

namespace kw {
namespace {

void require_binaries(const Wheel& wheel, const Analysis& analysis, bool allow_pure) {
  if (analysis.has_binaries() || (allow_pure && wheel.name().is_pure())) return;
  if (wheel.name().is_pure()) {
    throw Error(format("{} is a pure Python wheel", wheel.name()), "it has no binaries",
                "pass --allow-pure-python-wheel to accept it as it is");
  }
  const std::vector<std::string>& ignored = analysis.survey.warnings;
  throw Error(
      format("{} has no binaries for its platform", wheel.name()),
      ignored.empty() ? "no member is an ELF executable or shared library" : ignored.front(),
      "see whether its build compiled anything");
}

bool has_link(const Resolution& resolution, const std::function<bool(const Link&)>& test) {
  return std::ranges::any_of(resolution.binaries, [&](const LinkedBinary& binary) {
    return std::ranges::any_of(binary.links, test);
  });
}

}  // namespace

RepairReport repair_wheel(const RepairRequest& request) {
  const unsigned threads = request.output.threads;
  Wheel wheel(request.wheel);
  if (MergedWheel::of(wheel))
    throw Error(format("{} is merged", wheel.name()), {},
                "repair the wheels that it was made of, and merge them again");
  wheel.add_requirements(request.requirements);
  Analysis analysis = analyse_wheel(wheel, request.options, threads);
  require_binaries(wheel, analysis, request.allow_pure);
  const RepairPlan plan = analysis.has_binaries()
                              ? plan_repair(wheel, analysis, request.options, threads)
                              : RepairPlan{.platform_tags = wheel.name().platform_tags};

  RepairReport report{.input = request.wheel,
                      .platform_tags = plan.platform_tags,
                      .tag_limits = analysis.platform.limits,
                      .libraries = plan.libraries,
                      .warnings = plan.warnings};
  for (const BinaryPlan& step : plan.binaries)
    report.changed.push_back({step.member, step.changes});

  if (!request.debug_folder.empty())
    write_debug_files(wheel, analysis.survey, plan, request.debug_folder);
  WheelDraft draft(wheel, analysis.survey.scans);
  apply_plan(wheel, analysis, plan, request.options, threads, draft);
  if (request.label) draft.set_local_version(*request.label);
  report.output =
      request.dry_run ? draft.target(request.output) : draft.write(request.output, report.warnings);
  return report;
}

ShowReport show_wheel(const fs::path& path, const RepairOptions& options, bool allow_pure,
                      unsigned threads) {
  const Wheel wheel(path);
  const Analysis analysis = analyse_wheel(wheel, options, threads);
  require_binaries(wheel, analysis, allow_pure);
  if (!analysis.has_binaries()) return {.input = path, .pure = true, .tag = "any"};

  const Resolution& resolution = analysis.resolution;
  ShowReport report{.input = path,
                    .tag = "linux_" + cpu_arch_name(analysis.survey.cpu),
                    .tag_limits = analysis.platform.limits,
                    .libraries = library_decisions(resolution),
                    .warnings = warnings_about(wheel, analysis)};
  if (const auto merged = MergedWheel::of(wheel)) report.serves = merged->describe();
  const auto is_missing = [](const Link& link) { return link.source == LibrarySource::missing; };
  const auto needs_repair = [](const Link& link) {
    return !link.is_opened &&
           (link.source == LibrarySource::bundled || link.source == LibrarySource::python ||
            (link.source == LibrarySource::wheel && !link.reached && link.provider.empty()));
  };
  if (analysis.platform.oldest != nullptr && !has_link(resolution, is_missing) &&
      (!options.check_isa || isa_needs(resolution).empty())) {
    report.repaired_tag = analysis.platform.oldest->tag.str();
    if (!has_link(resolution, needs_repair)) report.tag = *report.repaired_tag;
  }
  // A bundled library's member gets its name only in a repair.
  for (LibraryDecision& library : report.libraries) {
    if (library.source == LibrarySource::bundled) library.member.clear();
  }

  std::set<std::string> build_run_paths;
  for (const Binary& binary : resolution.binaries) {
    for (const ElfVersionNeed& need : binary.elf.version_needs) {
      if (analysis.system->allows_library(need.library)) {
        report.versions[need.library].insert(need.version);
      }
    }
    for (const std::string& entry : binary.elf.run_path()) {
      if (binary.entry && !after_origin(entry)) build_run_paths.insert(entry);
    }
  }
  report.build_run_paths.assign(build_run_paths.begin(), build_run_paths.end());
  return report;
}

RepairReport retag_wheel(const fs::path& path, const std::optional<std::string>& label,
                         const WriteOptions& output, const std::vector<std::string>& requirements) {
  Wheel wheel(path);
  wheel.add_requirements(requirements);
  const std::vector<MemberScan> scans = scan_small_members(wheel.zip(), output.threads);
  WheelDraft draft(wheel, scans);
  if (label) draft.set_local_version(*label);
  RepairReport report{.input = path, .platform_tags = wheel.name().platform_tags};
  report.output = draft.write(output, report.warnings);
  return report;
}

}  // namespace kw
