// SPDX licence expressions, as PEP 639 takes them, with the identifiers of data/spdx.toml.
#pragma once

#include <string>
#include <string_view>

namespace kw {

// What is wrong with it; empty if nothing is.
std::string licence_expression_fault(std::string_view expression);

}  // namespace kw
