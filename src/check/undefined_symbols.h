// The symbols that nothing in a process would define, and the likely reason.
#pragma once

#include "check/contents.h"
#include "loader/installed_libraries.h"

namespace kw {

bool defines(const Exports& exports, const Import& symbol);

// Whether one of these libraries, which are not there, may be the one that defines it.
bool may_come_from(const std::vector<std::string>& absent, const Import& symbol);

// `libraries` are the environment's, among which the loader looked for `missing`.
void report_undefined(const CheckedBinary& binary, std::vector<std::string> missing,
                      const std::vector<const InstalledLibrary*>& libraries,
                      const std::optional<Version>& torch, Findings& findings);

}  // namespace kw
