#include "check/layout.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "format/wheel/install_path.h"

namespace kw {
namespace {

constexpr std::string_view data_folders[] = {"data", "headers", "platlib", "purelib", "scripts"};

// What any source tree may have beside its package. A module counts under its name without ".py".
constexpr std::string_view stray_names[] = {
    "3rdparty",    "__init__",   "__main__",  "__pycache__",  "bench",     "benchmark",
    "benchmarks",  "bin",        "build",     "ci",           "cmake",     "common",
    "config",      "configs",    "conftest",  "csrc",         "data",      "demo",
    "demos",       "dist",       "doc",       "docs",         "example",   "examples",
    "include",     "lib",        "lib64",     "licence",      "license",   "notebooks",
    "pyproject",   "python",     "readme",    "requirements", "samples",   "scripts",
    "setup",       "share",      "src",       "test",         "testing",   "tests",
    "third_party", "thirdparty", "tools",     "tutorials",    "unittests", "util",
    "utils",       "venv",       "wheelhouse"};

bool has_no_place(const std::string& member) {
  const std::vector<std::string> steps = split(member, '/');
  return steps.front().ends_with(".data") &&
         (steps.size() < 3 || std::ranges::count(data_folders, steps[1]) == 0);
}

bool is_stray(const std::string& top, const std::string& project) {
  const std::string name = to_lower(top.substr(0, top.find('.')));
  return !top.ends_with(".libs") && canonical_package_name(name) != project &&
         (std::ranges::count(stray_names, name) != 0 || name.starts_with("test_"));
}

}  // namespace

void check_layout(const Contents& contents, Findings& findings) {
  const std::string project = canonical_package_name(contents.wheel->name().distribution);
  std::set<std::string> tops;
  for (const Member& member : contents.members) {
    const std::string& name = member.entry->name;
    if (has_no_place(name)) {
      findings.push_back(make_finding(
          "metadata-invalid", name,
          format("pip refuses it: a .data folder holds only {}", join(data_folders, ", "))));
    }
    const std::string path = install_path(name);
    if (std::string_view rest = path; consume(rest, site_packages_path) && consume(rest, "/"))
      tops.emplace(rest.substr(0, rest.find('/')));
  }
  tops.erase(contents.wheel->dist_info());
  std::erase_if(tops, [&](const std::string& top) { return !is_stray(top, project); });
  if (tops.empty()) return;
  findings.push_back(make_finding("top-level-stray", "",
                                  format("it installs {} at the top of site-packages",
                                         name_some({tops.begin(), tops.end()}, 8))));
}

}  // namespace kw
