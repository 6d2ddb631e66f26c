// Libraries that a wheel holds more than once.
#pragma once

#include "check/contents.h"

namespace kw {

void check_copies(const Contents& contents, Findings& findings);

}  // namespace kw
