// Whether two compiles by nvcc gave the same device code.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compile/request/path_view.h"

namespace kw::cc {

// Each list has a PTX file for each architecture. Comments, debug information, the order of
// definitions and the numbers in made-up names do not count. Empty if nothing else differs.
std::string difference_of_ptx(const std::vector<std::string>& ours, std::string_view our_module_id,
                              const std::vector<std::string>& plain,
                              std::string_view plain_module_id, const PathView& view);

}  // namespace kw::cc
