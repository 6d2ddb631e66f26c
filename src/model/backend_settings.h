// The settings for kernelwheel's own build backend.
#pragma once

namespace kw {

struct BackendSettings {};

}  // namespace kw
