// Tells by its name whether a variable holds a secret.
#pragma once

#include "base/text.h"

namespace kw {

inline bool has_secret_name(std::string_view name) {
  return matches_any(
      {"*token*", "*secret*", "*passw*", "*credential*", "*key", "*auth", "*_pat", "*_pass"},
      to_lower(name));
}

}  // namespace kw
