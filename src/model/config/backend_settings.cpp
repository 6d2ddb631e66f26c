#include "model/config/extension.h"
#include "model/config/key_tables.h"

namespace kw {

const std::vector<Extension>& BackendSettings::extensions() const {
  static const std::vector<Extension> none;
  return declared ? *declared : none;
}

std::vector<Key> backend_keys() {
  using enum Key::Scope;
  using enum Key::Type;
  using B = BackendSettings;
  constexpr auto backend = &Settings::backend;
  // They describe the project, so they have no flags.
  return {
      {"extension", cell, table, "The libraries that kernelwheel.backend compiles",
       [](Settings& settings, const Value& value) {
         settings.backend.declared =
             std::make_shared<const std::vector<Extension>>(read_extensions(value));
       },
       false},
      {"packages", cell, items, "The folders of the packages, and single modules. Default: found",
       set_strings<backend, &B::packages>, false},
      {"package-data", cell, items, "Globs of further files for the wheel",
       set_strings<backend, &B::package_data>, false},
      {"package-exclude", cell, items, "Globs of files to leave out of the wheel",
       set_strings<backend, &B::package_exclude>, false},
      {"sdist-include", run, items, "Globs of further files for the sdist",
       set_strings<backend, &B::sdist_include>, false},
      {"sdist-exclude", run, items, "Globs of files to leave out of the sdist",
       set_strings<backend, &B::sdist_exclude>, false},
      {"version-file", cell, text, "The file that holds a dynamic version",
       set_text<backend, &B::version_file>, false},
      {"git-sha", cell, off_by_default, "Add +git<sha> to the version",
       set_switch<backend, &B::git_sha>, false},
  };
}

}  // namespace kw
