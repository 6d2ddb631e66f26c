// Whether a wheel's archive, RECORD and metadata agree, and whether PyPI would take it.
#pragma once

#include "check/check.h"
#include "check/contents.h"

namespace kw {

void check_packaging(const Contents& contents, const CheckRequest& request, Findings& findings);

}  // namespace kw
