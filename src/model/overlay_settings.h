// The settings for a packaging overlay and a custom build command.
#pragma once

namespace kw {

struct OverlaySettings {};

}  // namespace kw
