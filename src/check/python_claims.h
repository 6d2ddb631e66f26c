// Whether a wheel's Python and ABI tags are true of its extension modules.
#pragma once

#include "check/contents.h"
#include "model/python/python_version.h"

namespace kw {

void check_python_claims(const Contents& contents, Findings& findings);

// Whether that CPython's installer would take a wheel with these Python and ABI tags.
bool tags_admit(const WheelName& name, const PythonVersion& python);

}  // namespace kw
