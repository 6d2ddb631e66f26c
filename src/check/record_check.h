// Whether RECORD lists exactly the archive's files, with their true sizes and hashes.
#pragma once

#include "check/contents.h"

namespace kw {

void check_record(const Contents& contents, Findings& findings);

}  // namespace kw
