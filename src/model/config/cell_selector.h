// What an override's `select`, or --only, says about which cells are meant.
#pragma once

#include <string>

namespace kw {

// Either a glob of the cell's name, or values of its axes in any of their spellings, joined by
// dashes: "cu130", "3.12-cuda-13.0", "*-arm64".
bool selects(const std::string& selector, const std::string& cell_name);

}  // namespace kw
