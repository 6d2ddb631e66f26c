#include "model/key_tables.h"

namespace kw {

std::vector<Key> cluster_keys() {
  return {};
}

}  // namespace kw
