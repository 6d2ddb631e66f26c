// Tells whether a project's use of Python can reach its device code. A kernel file that also
// defines its module uses Python only in a few host functions at its end.
#pragma once

#include <functional>
#include <string_view>

#include "compile/python_use.h"

namespace kw::cc {

// `text` is the project's own preprocessed text. Gives a digest of it, less the declarations that
// depend on a name of the bindings, if those can neither hold device code nor instantiate any.
Verdict judge_device_reach(std::string_view text,
                           const std::function<bool(std::string_view)>& is_of_bindings);

}  // namespace kw::cc
