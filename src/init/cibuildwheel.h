// What applies here of a project's [tool.cibuildwheel], with its Linux table laid over it.
#pragma once

#include <map>

#include "init/config_draft.h"
#include "model/document.h"
#include "model/python/python_version.h"

namespace kw {

struct CibuildwheelImport {
  // Empty unless `build` names Pythons.
  std::vector<PythonVersion> pythons;
  std::map<std::string, std::string> environment;
  // The other settings, and a note on each option that was not taken over.
  ConfigDraft draft;
};

// `pythons` are those to choose among.
CibuildwheelImport import_cibuildwheel(const Value& pyproject,
                                       const std::vector<PythonVersion>& pythons);

}  // namespace kw
