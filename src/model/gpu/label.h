// The local version label that tells a wheel's variant: the cu130torch2.11 of 1.7.0+cu130torch2.11.
#pragma once

#include <optional>
#include <string>

#include "model/gpu/toolkit.h"
#include "model/python/version.h"

namespace kw {

// Fills in {toolkit} and {torch}. Without torch, "torch{torch}" is dropped. May be empty.
std::string expand_label(const std::string& pattern, const Toolkit& toolkit,
                         const std::optional<Version>& torch);

}  // namespace kw
