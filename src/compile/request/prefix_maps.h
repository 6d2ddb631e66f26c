// Giving a compile stable paths without changing what the program means.
#pragma once

#include <string>
#include <vector>

#include "compile/request/inputs.h"
#include "compile/request/request.h"

namespace kw::cc {

// Makes a command of gcc or clang record the stable names, in __FILE__ and in debug information,
// wherever the project's own maps do not give others. The dialect may be unknown.
void add_prefix_maps(const PathView& view, const Dialect* dialect, std::vector<std::string>& argv);

// Why the unit must be compiled with its real paths; empty if nothing shows that. Before anything
// has run, the footprint is empty.
std::string why_real_paths(const Request& request, const Footprint& footprint);

}  // namespace kw::cc
