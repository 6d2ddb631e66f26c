// What is left of a request without all that only tells one torch version from another.
#pragma once

#include <string>
#include <vector>

#include "compile/request/request.h"

namespace kw::cc {

// Whether a stable path is one of torch's files.
bool is_torchs(std::string_view path);

// The request less the defines that none of the project's files among `read` mentions, and less the
// include paths among the packages. Only the preprocessed text can tell that these had no effect.
Request without_idle_options(Request request, const std::vector<std::string>& read);

// torch's lines with one of the few attributes that a witness does not show, such as nonnull.
std::string hints_of_torch(std::string_view text);

// As unit_seed(), but the same for every torch, whatever its C++ standard.
std::string neutral_seed(const Request& request, const std::vector<std::string>& read);

}  // namespace kw::cc
