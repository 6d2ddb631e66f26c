// The settings for building on many machines.
#pragma once

namespace kw {

struct ClusterSettings {};

}  // namespace kw
