// The stable ABIs of CPython, which abi3 wheels promise to keep to, and of torch.
#pragma once

#include <optional>
#include <string_view>

#include "model/python/version.h"

namespace kw {

// The minor version of Python 3 in which `symbol` joined the stable ABI, if it has.
std::optional<unsigned> stable_since(std::string_view symbol);

// The first minor version of torch that has the C function; nothing if data/ does not know it.
std::optional<Version> torch_stable_since(std::string_view symbol);

}  // namespace kw
