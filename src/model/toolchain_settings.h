// The settings for where toolchains and packages come from.
#pragma once

namespace kw {

struct ToolchainSettings {};

}  // namespace kw
