// Tells by its name whether a variable holds a secret.
#pragma once

#include <algorithm>

#include "base/text.h"

namespace kw {

inline bool has_secret_name(std::string_view name) {
  return std::ranges::any_of(
      std::initializer_list<const char*>{"*token*", "*secret*", "*passw*", "*credential*", "*key",
                                         "*auth", "*_pat", "*_pass"},
      [&](const char* glob) { return matches_glob(glob, to_lower(name)); });
}

}  // namespace kw
