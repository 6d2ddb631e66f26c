// Tells whether a unit that includes Python.h makes any use of it. Most kernel files include
// torch/extension.h only for torch::Tensor.
//
// `text` is preprocessed source with stable paths. Its "bindings" are Python's own headers, and
// those of pybind11 and torch that name something of Python.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/sha256.h"

namespace kw::cc {

struct Verdict {
  // Of all that the result depends on. Units with equal digests differ only in what is not used.
  std::optional<Digest> digest;
  // Why there is none.
  std::string obstacle;
};

struct PythonUse {
  Verdict object;
  Verdict device_code;
};

PythonUse judge_python_use(std::string_view text);

// The unit less the lines of its bindings. Since pybind11 3, their mere presence puts weak symbols
// in an object that are right for one Python only.
std::string without_bindings(std::string_view text);

}  // namespace kw::cc
