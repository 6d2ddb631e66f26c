// The key of a request: all that decides a compile's result and is known before it runs. What the
// compiler then reads is checked through the manifest stored under this key.
#pragma once

#include <string>
#include <vector>

#include "base/sha256.h"
#include "compile/cache/file_digests.h"
#include "compile/request/request.h"

namespace kw::cc {

struct KeyField {
  // For explaining a miss. It never holds the value of a macro or variable, which may be secret.
  std::string label;
  Digest value;

  bool operator==(const KeyField&) const = default;
};

struct RequestKey {
  std::vector<KeyField> fields;
  Digest digest;
};

RequestKey key_of(const Request& request, FileDigests& digests);

// Stands in for the compiler's random numbers. It differs between the units of a library, and
// stays the same when a unit is edited or gains an architecture.
std::string unit_seed(const Request& request);

}  // namespace kw::cc
