// Which container image a cell starts from, by its settings and data/images.toml.
#pragma once

#include <optional>
#include <string>

#include "model/plan/cell.h"

namespace kw {

// Nothing if none is named and the table has none for the cell's vendor and CPU.
std::optional<std::string> base_image_of(const Cell& cell);

}  // namespace kw
