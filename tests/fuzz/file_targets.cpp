#include "backend/project_version.h"
#include "base/cgroup.h"
#include "compile/cache/counters.h"
#include "compile/cache/entry.h"
#include "compile/cache/products.h"
#include "compile/schedule/history.h"
#include "compile/tally.h"
#include "init/cibuildwheel.h"
#include "init/project_survey.h"
#include "loader/library_search.h"
#include "model/config/config.h"
#include "model/python/project.h"
#include "targets.h"
#include "toolchain/python/pip_settings.h"

namespace kw::fuzz {
namespace {

using namespace cc;

void project(std::string_view input) {
  const fs::path folder = folder_with({"pyproject.toml", "setup.py"}, input);
  survey_project(folder);
  version_in_file(input);
  const Value root = parse_toml(input, "pyproject.toml");
  accepts([&] { import_cibuildwheel(root, {{12}, {13, true}}); });
  accepts([&] { Project::load(folder); });
  Config::load({.project = folder}).settings_for("cp312-cu130-x86_64");
}

void cache_entry(std::string_view input) {
  open_entry({}, input);
  require(open_entry({}, seal_entry({}, input)) == input, "an entry reads back");
  Products::decode(input);
}

void cache_files(std::string_view input) {
  const fs::path folder = folder_with({"tally", "misses-1", "counters-1"}, input);
  read_tally(folder);
  read_misses(folder);
  read_counters(folder);
}

void system_files(std::string_view input) {
  const fs::path root = folder_with(
      {"pip.conf", "etc/ld.so.conf", "proc/self/cgroup", "sys/fs/cgroup/cpu.max"}, input);
  Variables variables;
  variables.set("HOME", root);
  variables.set("PIP_CONFIG_FILE", root / "pip.conf");
  adopt_pip_settings(variables);
  ControlGroup(root).cores();
  // With "..", an include could lead out of the folder.
  if (input.find("..") == std::string_view::npos)
    LibrarySearch({.sysroot = root}, Libc::glibc, CpuArch::x86_64).order({});
}

}  // namespace

Targets file_targets() {
  return {{"project", project}, {"stored", each<cache_entry, cache_files, system_files>}};
}

}  // namespace kw::fuzz
