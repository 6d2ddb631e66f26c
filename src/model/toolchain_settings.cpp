#include "model/key_tables.h"

namespace kw {

std::vector<Key> toolchain_keys() {
  return {};
}

}  // namespace kw
