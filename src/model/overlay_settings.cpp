#include "model/key_tables.h"

namespace kw {

std::vector<Key> overlay_keys() {
  return {};
}

}  // namespace kw
