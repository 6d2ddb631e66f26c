// Where a declaration names something that may be declared at namespace scope: not a member of an
// object, and not one of its own locals, parameters or members.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "compile/sharing/declarations.h"

namespace kw::cc {

// What a name is outside the declaration. One that is only a type's is easier to tell from a local:
// `T* name` cannot be a product then.
enum class Outside : std::uint8_t { nothing, type, other };

// The places of the names that are something `outside`. Where it is in doubt, a place is listed.
std::vector<std::size_t> find_mentions(const Declaration& declaration,
                                       const std::function<Outside(std::string_view)>& outside);

}  // namespace kw::cc
