// The settings for building in a container.
#pragma once

namespace kw {

struct ContainerSettings {};

}  // namespace kw
