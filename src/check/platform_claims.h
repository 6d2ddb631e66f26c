// Whether a wheel's platform tags are true of its binaries: CPU, C library and symbol versions.
#pragma once

#include "check/contents.h"

namespace kw {

void check_platform_claims(const Contents& contents, Findings& findings);

// Whether some manylinux or musllinux system is expected to have the library.
bool is_system_library(const std::string& soname);

}  // namespace kw
