// Tells whether a unit that includes Python.h makes any use of it. Most kernel files include
// torch/extension.h only for torch::Tensor, and their object is the same for every Python.
#pragma once

#include <optional>
#include <string_view>

#include "base/sha256.h"

namespace kw::cc {

// Whether an object has a symbol, or debug information, of Python or pybind11.
bool mentions_python(std::string_view object);

// `text` is preprocessed source with stable paths. Its "bindings" are Python's own headers, and
// those of pybind11 and torch that name something of Python. Returns a digest of all the rest, or
// nothing if the rest names anything that may come from the bindings. Units with equal digests
// differ only in code that they do not use.
std::optional<Digest> python_free_digest(std::string_view text);

}  // namespace kw::cc
