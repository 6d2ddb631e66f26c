#include "check/check.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "check/contents.h"
#include "check/copies.h"
#include "check/environment.h"
#include "check/gpus.h"
#include "check/link_graph.h"
#include "check/loading.h"
#include "check/merged_view.h"
#include "check/packaging.h"
#include "check/platform_claims.h"
#include "check/python_claims.h"
#include "check/sizes.h"
#include "check/stack_claims.h"
#include "check/static_tls.h"
#include "check/torch_use.h"
#include "format/wheel/install_path.h"
#include "model/gpu/torch_table.h"
#include "model/python/packages.h"

namespace kw {
namespace {

std::optional<Contents> open_wheel(const fs::path& path, Findings& findings) {
  try {
    return read_contents(path, findings);
  } catch (const Error& error) {
    findings.push_back(make_finding("archive-damaged", "", error.summary()));
    if (!error.hint().empty()) findings.back().hint = error.hint();
    return std::nullopt;
  }
}

std::optional<std::set<std::string>> ask_unknown_torch(const CheckRequest& request) {
  if (!request.site_packages) return std::nullopt;
  const InstalledPackages packages = list_packages({*request.site_packages});
  if (!packages.contains("torch") || find_torch_release(packages.at("torch").version) != nullptr)
    return std::nullopt;
  return packages_brought_by("torch", packages);
}

std::optional<unsigned> sole_cuda_major(const Contents& contents) {
  std::set<unsigned> majors;
  for (const CheckedBinary& binary : contents.binaries) {
    if (const auto major = linked_cuda_major(binary)) majors.insert(*major);
  }
  return majors.size() == 1 ? std::optional(*majors.begin()) : std::nullopt;
}

// A library that neither the wheel nor the environment has is one fault: the graver finding stays.
void drop_repeated_absences(Findings& findings, const std::vector<std::string>& ignored) {
  const auto drop = [&](std::string_view code, std::string_view beside) {
    if (std::ranges::count(ignored, beside) != 0) return;
    std::map<std::pair<std::string, std::string>, Severity> told;
    for (const Finding& finding : findings) {
      if (finding.code == beside) told[{finding.member, finding.cause}] = finding.severity;
    }
    std::erase_if(findings, [&](const Finding& finding) {
      const auto other = told.find({finding.member, finding.cause});
      return finding.code == code && other != told.end() && other->second <= finding.severity;
    });
  };
  drop("env-library-missing", "library-missing");
  drop("library-missing", "env-library-missing");
}

void judge_binaries(const Contents& contents, const CheckRequest& request, WheelReport& report) {
  Findings& findings = report.findings;
  const std::vector<Load> loads = simulate_loads(contents);
  check_platform_claims(contents, findings);
  check_python_claims(contents, findings);
  check_stack_claims(contents, request, findings);
  check_loading(contents, loads, request.exclude_libraries, findings);
  check_static_tls(contents, loads, findings);
  check_copies(contents, findings);
  check_gpus(contents, request, report);
  measure_sizes(contents, report);
  if (request.site_packages) check_environment(contents, loads, request, report);
  report.cuda_major = sole_cuda_major(contents);
  report.oldest_torch = torch_use_of(contents).oldest;
}

// The one that the environment would load; null if there is none.
const MergedCell* cell_for_environment(const MergedWheel& merged, const CheckRequest& request,
                                       Findings& findings) {
  const auto python =
      PythonVersion::try_parse(request.site_packages->parent_path().filename().native());
  const auto torch = installed_torch(request);
  const auto has_python = [&](const MergedCell& cell) {
    return !cell.python || !python || cell.python == python;
  };
  for (const MergedCell& cell : merged.cells) {
    if (has_python(cell) &&
        (!cell.torch || !torch || cell.torch->series() == torch->version.series()))
      return &cell;
  }
  const std::string serves = "the wheel serves " + merged.describe();
  findings.push_back(
      torch && std::ranges::any_of(merged.cells, has_python)
          ? make_finding("env-torch-mismatch", "",
                         format("the environment has torch {}, but {}", torch->version, serves))
          : make_finding("env-python-mismatch", "",
                         format("the environment has Python {}, but {}",
                                python.value_or(PythonVersion()), serves)));
  return nullptr;
}

// A GPU is served as well as the cell that fares worst on it.
void add_cell(WheelReport cell, const std::map<std::string, std::string>& names,
              WheelReport& whole) {
  for (Finding& finding : cell.findings) {
    if (std::ranges::none_of(whole.findings, [&](const Finding& old) {
          return old.code == finding.code && old.member == finding.member &&
                 old.message == finding.message;
        }))
      whole.findings.push_back(std::move(finding));
  }
  for (const GpuVerdict& verdict : cell.gpus) {
    const auto old = std::ranges::find(whole.gpus, verdict.gpu.arch,
                                       [](const GpuVerdict& one) { return one.gpu.arch; });
    if (old == whole.gpus.end()) {
      whole.gpus.push_back(verdict);
      continue;
    }
    old->coverage = combine({old->coverage, verdict.coverage});
    old->vendor_is_served |= verdict.vendor_is_served;
    if (old->short_libraries.empty()) old->short_libraries = verdict.short_libraries;
  }
  for (LibraryReport& library : whole.libraries) {
    const auto name = names.find(without_version(library.member));
    for (const LibraryReport& own : cell.libraries) {
      if (own.load && name != names.end() && without_version(own.member) == name->second)
        library.load = own.load;
    }
  }
  whole.has_unread_device_code |= cell.has_unread_device_code;
  whole.may_have_other_kernels |= cell.may_have_other_kernels;
  whole.cuda_major = cell.cuda_major;
  whole.oldest_torch = std::max(whole.oldest_torch, cell.oldest_torch);
}

void judge_cells(Contents& contents, const MergedWheel& merged, const CheckRequest& request,
                 WheelReport& report) {
  const Findings of_reading = report.findings;
  measure_sizes(contents, report);
  // Each cell repeats these, under the names that users know.
  std::erase_if(report.findings,
                [](const Finding& finding) { return finding.code == "debug-info"; });
  const MergedCell* installed =
      request.site_packages ? cell_for_environment(merged, request, report.findings) : nullptr;
  const std::vector<CheckedBinary> all = std::move(contents.binaries);
  const std::vector<Requirement> requirements = contents.requirements;
  for (const MergedCell& cell : merged.cells) {
    WheelReport own{.findings = of_reading};
    contents.binaries = binaries_of_cell(*contents.wheel, all, merged, cell, own.findings);
    contents.requirements = requirements;
    if (cell.torch)
      contents.requirements.push_back(
          Requirement::try_parse(format("torch=={}.*", cell.torch->series())).value());
    CheckRequest for_cell = request;
    if (&cell != installed) for_cell.site_packages.reset();
    judge_binaries(contents, for_cell, own);
    add_cell(std::move(own), cell.binaries, report);
  }
}

void judge(Contents& contents, const CheckRequest& request, WheelReport& report) {
  check_packaging(contents, request, report.findings);
  try {
    report.merged = MergedWheel::of(*contents.wheel);
    if (report.merged) return judge_cells(contents, *report.merged, request, report);
  } catch (const Error& error) {
    return report.findings.push_back(make_finding("merged-incomplete", "", error.summary()));
  }
  judge_binaries(contents, request, report);
}

}  // namespace

bool WheelReport::ok(bool strict) const {
  return count_findings(findings, Severity::error) == 0 &&
         (!strict || count_findings(findings, Severity::warning) == 0);
}

WheelReport check_wheel(const CheckRequest& request) {
  WheelReport report{.file = request.wheel};
  if (auto contents = open_wheel(request.wheel, report.findings)) {
    contents->told_by_torch = ask_unknown_torch(request);
    judge(*contents, request, report);
  }
  drop_repeated_absences(report.findings, request.settings.ignore);
  merge_by_cause(report.findings);
  report.ignored = std::erase_if(report.findings, [&](const Finding& finding) {
    return std::ranges::count(request.settings.ignore, finding.code) != 0;
  });
  sort_findings(report.findings);
  return report;
}

}  // namespace kw
