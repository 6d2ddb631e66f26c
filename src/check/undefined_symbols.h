// The symbols that nothing in a process would define, and the likely reason.
#pragma once

#include "check/contents.h"
#include "loader/loader.h"

namespace kw {

// `libraries` are the environment's, among which the loader looked for `missing`.
void report_undefined(const CheckedBinary& binary, std::vector<std::string> missing,
                      const std::vector<const InstalledLibrary*>& libraries,
                      const std::optional<Version>& torch, Findings& findings);

}  // namespace kw
