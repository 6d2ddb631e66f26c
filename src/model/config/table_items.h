// Reads a table whose keys users spell in several ways.
#pragma once

#include <vector>

#include "model/document.h"

namespace kw {

// Its items, with canonical keys. Two spellings of one key are refused.
std::vector<Value> canonical_items(const Value& table);

}  // namespace kw
