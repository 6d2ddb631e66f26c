// nvcc names what is private to a unit after an id, which it makes from the source's real path.
#pragma once

#include <string>
#include <string_view>

namespace kw::cc {

// `text` with a mark in place of the id, and of the length that a mangled name gives before it.
std::string without_module_id(std::string_view text, std::string_view id);

}  // namespace kw::cc
