// Digests of all that decides a cell's wheel. A cell is skipped only while they stay the same.
#pragma once

#include "matrix/cell/cell_tools.h"
#include "matrix/record/build_record.h"

namespace kw {

Inputs gather_inputs(const EquippedCell& equipped, const Config& config,
                     const std::string& source_digest);

// A digest for each variable that counts. A weak secret could be guessed from its own digest, so
// these stay in the work folder, and a record holds only the digest of them all.
Inputs variable_digests(const Cell& cell);

// The names whose digests differ.
std::vector<std::string> changed_inputs(const Inputs& before, const Inputs& now);

}  // namespace kw
