#include "model/key_tables.h"

namespace kw {

std::vector<Key> container_keys() {
  return {};
}

}  // namespace kw
