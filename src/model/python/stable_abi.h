// CPython's stable ABI, which abi3 wheels promise to keep to, from data/stable_abi.toml.
#pragma once

#include <optional>
#include <string_view>

namespace kw {

// The minor version of Python 3 in which `symbol` joined the stable ABI, if it has.
std::optional<unsigned> stable_since(std::string_view symbol);

}  // namespace kw
