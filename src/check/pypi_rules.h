// What PyPI refuses at upload, beyond what installers do. The source is warehouse/forklift.
#pragma once

#include "check/check.h"
#include "check/contents.h"

namespace kw {

void check_pypi_rules(const Contents& contents, const CheckRequest& request, Findings& findings);

}  // namespace kw
