// A wheel's report as people read it, and as scripts do.
#pragma once

#include <string>
#include <vector>

#include "check/check.h"

namespace kw {

std::string render_report(const WheelReport& report, bool strict, bool colour);

// What `check --json` prints. docs/check.md describes it.
std::string render_reports_as_json(const std::vector<WheelReport>& reports, bool strict);

}  // namespace kw
