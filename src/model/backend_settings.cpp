#include "model/key_tables.h"

namespace kw {

std::vector<Key> backend_keys() {
  return {};
}

}  // namespace kw
