// The part of a build's summary that tells which slow files were compiled for each Python, and why.
#pragma once

#include <string>
#include <vector>

#include "matrix/cell/cell_result.h"

namespace kw {

// Empty if there are none.
std::string repeated_compiles_text(const std::vector<CellResult>& results);

// What the torch versions of the run have shared; empty if it has only one.
std::string across_torch_text(const std::vector<CellResult>& results);

}  // namespace kw
