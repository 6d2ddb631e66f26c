// What each option of `slim` would save, estimated without writing anything.
#pragma once

#include "release/slim/slim_library.h"

namespace kw {

struct Saving {
  // "--gpu-arch 9.0", "--recompress".
  std::string option;
  std::uint64_t installed = 0;
  // Below 0 where the wheel would grow.
  std::int64_t download = 0;
};

// Each by itself. Without any option there is one for each, and for each GPU of the wheel's.
// `sections` has one element for each binary.
std::vector<Saving> estimate_savings(const Contents& contents,
                                     const std::vector<std::optional<DeviceSection>>& sections,
                                     const SlimOptions& options);

}  // namespace kw
