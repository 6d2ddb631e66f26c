#include "check/check.h"

#include <algorithm>
#include <map>
#include <set>

#include "check/contents.h"
#include "check/copies.h"
#include "check/environment.h"
#include "check/gpus.h"
#include "check/link_graph.h"
#include "check/loading.h"
#include "check/packaging.h"
#include "check/platform_claims.h"
#include "check/python_claims.h"
#include "check/sizes.h"
#include "check/stack_claims.h"
#include "check/static_tls.h"
#include "check/torch_use.h"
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

void judge(const Contents& contents, const CheckRequest& request, WheelReport& report) {
  Findings& findings = report.findings;
  const std::vector<Load> loads = simulate_loads(contents);
  check_packaging(contents, request, findings);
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
